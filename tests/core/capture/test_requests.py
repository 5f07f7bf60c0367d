import pytest

from memsvc.core.capture.extraction import Statement, extract
from memsvc.core.transcripts.turns import Turn


def talk(*said):
    """The user speaks first, and the two take turns."""
    return [Turn("assistant" if index % 2 else "user", text) for index, text in enumerate(said)]


def texts(*said):
    return [statement.text for statement in extract(talk(*said))]


@pytest.mark.parametrize(
    ("said", "kept", "kind"),
    [
        ("Remember that invoices go out on the 3rd.", "invoices go out on the 3rd.", "fact"),
        ("Invoices go out on the 3rd. Remember that.", "Invoices go out on the 3rd.", "fact"),
        ("Invoices go out on the 3rd, please remember that.", "Invoices go out on the 3rd", "fact"),
        ("Remember this. Invoices go out on the 3rd.", "Invoices go out on the 3rd.", "fact"),
        ("Remember this: the van is leased. It goes back in May.", "the van is leased. It goes back in May.", "fact"),
        ("Can you remember that I take oat milk?", "User: I take oat milk", "fact"),
        ("Remember I'm vegan, what should I cook?", "User: I'm vegan", "fact"),
        ("Fix the test and remember that CI is slow today.", "CI is slow today.", "fact"),
        ("Remember my email: ana@example.org", "User: my email: ana@example.org", "fact"),
        ("Remember to use pnpm.", "User: Remember to use pnpm.", "fact"),
        ("Mara: remember that I like window seats.", "Mara: I like window seats.", "fact"),
        ("From now on, write dates in ISO form.", "User: From now on, write dates in ISO form.", "preference"),
        ("Remind me to renew the lease in May.", "User: Remind me to renew the lease in May.", "task"),
        ("请记住，我的代号是蓝松鸦。", "用户：我的代号是蓝松鸦。", "fact"),
        ("记住：周一开会；周五发版。", "周一开会；周五发版。", "fact"),
        ("以后提交信息都用英文写。", "用户：以后提交信息都用英文写。", "preference"),
        ("Merk dir, dass ich in Kiel wohne.", "User: Merk dir, dass ich in Kiel wohne.", "fact"),
    ],
)
def test_a_request_keeps_its_words_and_says_who_spoke(said, kept, kind):
    assert extract([Turn("user", said)]) == [Statement(kept, kind, 0)]


@pytest.mark.parametrize(
    "asking",
    [
        *("Remember {}", "remember: {}", "Please remember that {}.", "Could you please remember that {}?"),
        *("Make a note that {}.", "Make a note of this: {}", "Take note: {}", "Note this down: {}", "Jot down {}"),
        *("Keep in mind that {}.", "Don’t forget that {}!", "dont forget {}", "Save this to memory: {}"),
        *("For future reference, {}.", "I'd like you to remember that {}.", "One more thing to remember: {}"),
        *("Thanks! Oh, and remember that {}.", "{}. Please make a note of it.", "{} - keep that in mind."),
        *("**Remember:** {}", "- remember that {}", "Remember this:\n\n{}", "Remember this:\n```\n{}\n```"),
        *(
            "{}\nRemember that.",
            "Here's something to remember: {}",
            "{}. Can you remember that?",
            "Please note that {}",
        ),
        *("Here is the log:\n```\nboom\n```\nRemember that {}.", 'Ana said: "hi". Remember that {}.'),
        *("Things to remember:\n1. {}", "Make a note to check that {}", "Don't let me forget that {}", "Note: my {}"),
        *("[Tue 09:15] Remember that {}", "Remember that from Jan. 5 {}", "Here's my setup:\nA Mac\nRemember that {}"),
        *("{} 真烦 记住", "记住了，{}", "帮我记个事：{}", "Kannst du dir merken, dass {}?", "¿Puedes recordar que {}?"),
        *("Going forward, {}.", "{} from now on.", "From now on:\n- {}", "Remember that the log says: {}"),
        *(
            "记住{}",
            "帮我记一下，{}。",
            "别忘了{}。",
            "{}，记住。",
            "能帮我记住{}吗？",
            "請記住：{}",
            "从现在开始，{}。",
        ),
        *("Bitte merk dir: {}", "Vergiss nicht, {}.", "Ab jetzt {}.", "Recuerda que {}.", "A partir de ahora, {}."),
        *(
            "Souviens-toi que {}.",
            "N’oublie pas que {}.",
            "Lembre-se de que {}.",
            "Ricordati che {}.",
            "Onthoud dat {}.",
        ),
        *(
            "Запомни, что {}.",
            "Zapamiętaj, że {}.",
            "{}を覚えておいてください。",
            "{} 기억해 줘.",
            "याद रखना कि {}",
            "تذكر أن {}",
        ),
    ],
)
def test_every_ordinary_phrasing_gives_one_note(asking):
    (note,) = texts(asking.format("gate 12 sticks"))
    assert "gate 12 sticks" in note


@pytest.mark.parametrize(
    "words",
    ["it is broken for now", "if the build fails, we might roll back", "git push -f", "Oslo", "she said no", "7040"],
)
def test_grammar_and_subject_are_no_ground(words):
    assert [note.removeprefix("User: ") for note in texts(f"Remember: {words}")] == [words]


def test_a_request_too_long_for_one_note_loses_no_word():
    words = " ".join(f"item{number}" for number in range(900))
    notes = texts(f"Remember that {words}")
    assert " ".join(notes) == words
    assert max(map(len, notes)) <= 2000


def test_each_request_and_each_item_of_a_list_is_a_note():
    said = "Remember that tea is free. Remember these:\n- bins on Monday\n- rent on the 1st\n\nNow fix the test."
    assert texts(said) == ["tea is free.", "bins on Monday", "rent on the 1st"]


def test_a_bare_request_means_the_users_turn_before_unless_that_asked_something():
    assert texts("My locker is 41.", "I see.", "Remember that.") == ["User: My locker is 41."]
    assert texts("Which locker is free?", "41.", "Remember that.") == []


def test_the_hosts_name_for_the_speaker_is_used():
    assert extract([Turn("user", "Remember that I live in Porto.", name="Mara")])[0].text == "Mara: I live in Porto."


@pytest.mark.parametrize("role", ["assistant", "tool_call", "tool_result", "external"])
def test_only_the_user_is_heard(role):
    assert extract([Turn(role, "Remember that the queue is in Redis.")]) == []


@pytest.mark.parametrize(
    "said",
    [
        *("We decided to use Redis.", "I live in Porto.", "Never push to main.", "我住在杭州。"),
        *("I remember that the gate sticks.", "Do you remember that the gate sticks?", "Remember that cafe in Porto?"),
        *("Remember when we went to Porto", "Don't remember this: I earn 90000.", "I can't remember my gate."),
        *("Remember me is broken on the login page.", "remember(text) returns null", "Remind me how to rebase."),
        *(
            "Make a note in the README about ports.",
            "I read a lot and remember little.",
            "Keep it in memory, not on disk.",
        ),
        *("```\nRemember that the gate sticks.\n```", "> Remember that the gate sticks."),
        'The sign reads "Welcome. Remember that the gate sticks."',
        'Look at "Dear all,\nRemember that the gate sticks.\nBye" please',
        "Translate to French: Hello. Remember that the gate sticks.",
        "Translate to French: remember that the gate sticks.",
        "Here is what Ana sent:\n\nHi all.\nFrom now on, we use Redis.",
        "Ana said, remember that the gate sticks.",
        "Look.\n<mail>\nRemember that the gate sticks.\n</mail>",
        "Assistant: Remember that the gate sticks.",
        *("Will it be like this from now on?", "The deal is going forward."),
        *(
            "我记得他住在杭州。",
            "你记得我住哪吗？",
            "记住了吗？",
            "我记住了。",
            "以后再说吧。",
            "吃完以后别忘了洗碗的是他",
        ),
        *("他说：记住，门卡住了。", "Ich merke mir das.", "¿Recuerdas que vivo en Madrid?", "Él recuerda que llovió."),
        *("Je me souviens de Lyon.", "Я помню, что шёл дождь.", "覚えていますか？", "기억해?"),
    ],
)
def test_what_is_no_request_of_the_users_is_no_note(said):
    assert texts(said) == []
