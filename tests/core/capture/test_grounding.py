import pytest

from memsvc.core.capture.grounding import is_grounded


@pytest.mark.parametrize(
    ("said", "note"),
    [
        ("Meine Tochter heißt Frieda und spielt Cello.", "Die Tochter des Nutzers heißt Frieda und spielt Cello."),
        ("Ich fahre mit dem Rad ins Büro.", "Der Benutzer fährt mit dem Fahrrad ins Büro."),
        ("Ich bin gegen Nüsse allergisch.", "Die Nutzerin hat eine Allergie gegen Nüsse."),
        ("Ich bin Lehrer und habe zwei Kinder.", "Der Nutzer arbeitet als Lehrer und hat 2 Kinder."),
        ("Wir nehmen Postgres, das kennen alle.", "Das Team hat die Entscheidung getroffen, Postgres zu nehmen."),
        ("Die Miete beträgt 1.200 Euro.", "Die Miete des Nutzers beträgt 1200 Euro."),
        ("Ich fliege morgen nach Wien.", "Der Nutzer fliegt am 5. März 2026 nach Wien."),
        ("J'habite à Lyon avec mes trois chats.", "L'utilisateur habite à Lyon avec ses 3 chats."),
        ("Je pars demain à Nantes.", "L'Utilisatrice part à Nantes le 2026-03-05."),
        ("Soy vegetariana y vivo en Málaga.", "La usuaria es vegetariana y vive en Malaga."),
        ("Tengo veinticinco años.", "El usuario tiene 25 años."),
        ("Moro no Porto e tenho duas filhas.", "O usuário mora no Porto e tem 2 filhas."),
        ("Lavoro a Torino da dodici anni.", "L'utente lavora a Torino da 12 anni."),
        ("Мой город Москва, у меня две кошки.", "Пользователь живёт в Москве, у него 2 кошки."),
        ("Мою дочь зовут Анна.", "У пользователя есть дочь, Анну зовут так."),
        ("Moje miasto to Kraków, mieszkam tu.", "Użytkownik mieszka w Krakowie."),
        ("İzmir'de yaşıyorum.", "Kullanıcı İzmir'de yaşıyor."),
        ("我住在杭州，有两个孩子。", "用户住在杭州，有2个孩子。"),
        ("我不吃辣，点菜别点辣的。", "用户不吃辣，点菜时应避免辣味菜品。"),
        ("预算三万五。", "用户的预算是35000元。"),
        ("预算35000。", "用户的预算是3.5万。"),
        ("我明天下午三点去看牙医。", "用户3月5日15:00去看牙医。"),
        ("我们用redis做缓存", "项目使用 Redis 做缓存。"),
        ("私は大阪に住んでいて、猫を二匹飼っています。", "ユーザーは大阪に住んでおり、猫を2匹飼っている。"),
        ("저는 부산에 살아요.", "사용자는 부산에 산다."),
        ("أسكن في القاهرة مع عائلتي", "المستخدم يسكن في القاهرة مع عائلته"),
        ("मैं दिल्ली में रहता हूँ।", "उपयोगकर्ता दिल्ली में रहता है।"),
        ("standup is at 3pm on thurs", "The standup is at 15:00 on Thursdays."),
        ("standup is at 15:00", "Standup starts at 3 pm."),
        ("we have forty-two servers and a 3k budget", "The team has 42 servers and a budget of 3,000."),
        ("rent is two hundred and fifty", "Rent is 250."),
        ("I fly to Oslo tomorrow", "The user flies to Oslo on March 5, 2026."),
        ("I fly tomorrow\n2026-03-05 Thursday March", "The user will fly on Thursday 5 March 2026."),
        ("we moved to postgres 16.2", "The project moved to PostgreSQL 16.2."),
        ("keep it short pls, no emojis", "Prefers short answers without emojis."),
        ("the api keys rotate monthly", "The APIs' keys rotate every month."),
    ],
)
def test_a_true_note_passes_in_any_language(said, note):
    assert is_grounded(note, said)


@pytest.mark.parametrize(
    ("said", "note"),
    [
        ("Ich habe einen Hund.", "Der Nutzer hat einen Hund namens Wotan."),
        ("Ich habe einen Hund.", "Der Hund Wotan gehört dem Nutzer."),
        ("Ich habe einen Hund.", "Wotan ist der Hund des Nutzers."),
        ("Ich wohne in einer Stadt.", "Der Nutzer wohnt in Bremen."),
        ("Ich fahre einen Kombi.", "Der Nutzer fährt einen Volvo Kombi."),
        ("Ich habe zwei Kinder.", "Der Nutzer hat drei Kinder."),
        ("J'ai un chat.", "L'utilisateur a un chat nommé Félix."),
        ("Tengo dos hijos.", "El usuario tiene 4 hijos."),
        ("У меня есть собака.", "У пользователя есть собака Рекс."),
        ("我有一只狗。", "用户有一只狗，叫旺财。"),
        ("我女儿对花生过敏。", "用户的女儿小雨对花生过敏。"),
        ("我住在杭州。", "用户住在苏州。"),
        ("我有两个孩子。", "用户有三个孩子。"),
        ("我们用缓存。", "我们用 redis 缓存。"),
        ("今天天气不错。", "用户对海鲜过敏。"),
        ("犬を飼っています。", "ユーザーはポチという犬を飼っている。"),
        ("저는 부산에 살아요.", "사용자는 서울에 살아요."),
        ("عندي كلب صغير", "المستخدم عنده كلب صغير اسمه ريكس"),
        ("My contact is Maria.", "The user's contact is Mario."),
        ("I have a dog.", "Rex is the user's dog."),
        ("I have two kids.", "The user has three kids."),
        ("The port is 7040.", "The port is 7041."),
        ("We run Python 3.11.", "They run Python 3.12."),
        ("The standup is at 3 pm.", "The standup is at 16:00."),
        ("I fly to Oslo soon.", "The user flies to Oslo on 2026-03-05."),
        ("I fly tomorrow\n2026-03-05 Thursday March", "The user will fly on 2026-03-09."),
        ("I fly to Oslo tomorrow.", "The user flies to Oslo on flight 815."),
        ("The review is on Monday.", "The review is on Friday."),
        ("Please fix the build.", "The user is allergic to peanuts."),
    ],
)
def test_an_invented_name_or_number_fails(said, note):
    assert not is_grounded(note, said)
