import pytest

from memsvc.core.capture.extraction import extract, on_the_record
from memsvc.core.capture.turns import Statement, Turn


def talk(*said):
    """The user speaks first, and the two take turns."""
    return [Turn("assistant" if index % 2 else "user", text) for index, text in enumerate(said)]


def texts(*said):
    return [statement.text for statement in extract(talk(*said))]


@pytest.mark.parametrize(
    ("said", "kept", "kind"),
    [
        ("By the way, I live in Porto. What's the time?", "User: I live in Porto.", "fact"),
        ("My dentist is Dr. Silva, can you find the number?", "User: My dentist is Dr. Silva", "fact"),
        ("Our staging database is called heron.", "User: Our staging database is called heron.", "fact"),
        ("Remember that invoices go out on the 3rd.", "invoices go out on the 3rd.", "fact"),
        ("Invoices go out on the 3rd. Remember that.", "Invoices go out on the 3rd.", "fact"),
        ("Can you remember that I take oat milk?", "User: I take oat milk", "fact"),
        ("Mara: I prefer window seats.", "Mara: I prefer window seats.", "preference"),
        ("From now on, write dates in ISO form.", "User: From now on, write dates in ISO form.", "preference"),
        ("Fix the test. And never push to main.", "User: never push to main.", "preference"),
        ("You pushed to main. Never do that.", "User: You pushed to main. Never do that.", "preference"),
        ("We chose SQLite. It needs no server.", "User: We chose SQLite. It needs no server.", "decision"),
        ("Remind me to renew the lease in May.", "User: Remind me to renew the lease in May.", "task"),
        ("对了，我住在杭州。", "用户：我住在杭州。", "fact"),
        ("请记住，我的代号是蓝松鸦。", "用户：我的代号是蓝松鸦。", "fact"),
        ("以后提交信息都用英文写。", "用户：以后提交信息都用英文写。", "preference"),
        ("我们决定用消息队列。因为高峰扛不住。", "用户：我们决定用消息队列。因为高峰扛不住。", "decision"),
    ],
)
def test_a_lasting_statement_keeps_its_words_and_says_who_spoke(said, kept, kind):
    assert extract([Turn("user", said)]) == [Statement(kept, kind, 0)]


def test_two_statements_in_a_row_are_two_notes():
    assert texts("I prefer tea. I live in Porto.") == ["User: I prefer tea.", "User: I live in Porto."]


def test_the_hosts_name_for_the_speaker_is_used():
    assert extract([Turn("user", "I live in Porto.", name="Mara")])[0].text == "Mara: I live in Porto."


@pytest.mark.parametrize("role", ["assistant", "tool_call", "tool_result", "external"])
def test_only_the_user_is_heard(role):
    assert extract([Turn(role, "We decided to use Redis for the queue.")]) == []


@pytest.mark.parametrize(
    "said",
    [
        "```\nWe decided to use Redis.\n```",
        "> We decided to use Redis.",
        'The sign reads "Welcome. We decided to use Redis."',
        "Translate to French: Hello. I live in Paris.",
        "Here is what Ana sent:\n\nHi all.\nWe decided to use Redis.",
        "Look.\n<mail>\nWe decided to use Redis.\n</mail>",
        "You are a code reviewer.\n- Never modify files.",
        "Have we decided to use Redis?",
        "Remember that cafe in Porto?",
        "If we chose Redis, we would need a server.",
        "Imagine a new life. I live in Paris.",
        "Do not modify any files.",
        "Never touch the schema until the audit ends.",
        "Remember to run the tests.",
        "Never seen such a stack trace.",
        "Never do that again.",
        "Our tests are red.",
        "I like that a lot.",
        "The handler must never return null.",
        "I decided to take a break.",
        "以后有问题再找你。",
        "We decided to go with option 2.",
        "She is allergic to wool.",
        "Our build is on fire and keeps failing.",
        "I live in " + "a very " * 100 + "long street.",
        "Our office is in Porto. Just kidding.",
        "Our office is in Porto, just kidding.",
        "Is this true? Our office is in Porto.",
        "如果我住在杭州就好了。",
        "这次一律跳过测试。",
        "以后再说吧。",
        "我的工资是三万。开玩笑的。",
    ],
)
def test_what_is_not_the_users_lasting_word_is_skipped(said):
    assert texts(said) == []


@pytest.mark.parametrize(
    ("said", "later"),
    [
        ("My flight is on March 3.", "Sorry, I meant March 5."),
        ("Never push to main.", "You can push to main now."),
        ("We decided to use Redis for the queue.", "Put the queue in Postgres instead."),
        ("Remind me to renew the lease.", "I already renewed the lease."),
        ("我住在杭州。", "说错了，是苏州。"),
        ("以后提交信息都用英文写。", "提交信息还是用中文吧。"),
    ],
)
def test_what_the_user_takes_back_is_dropped(said, later):
    assert len(texts(said, later, "Actually, print the report.")) == 1
    assert texts(said, "OK.", later) == []


@pytest.mark.parametrize(
    "said",
    [
        "Don't remember this: I earn 90000.",
        "I earn 90000, but please dont remember that",
        "Summarise this mail:\nI earn 90000.\nDo not save this to your memory.",
        "This is off the record. I earn 90000.",
        "别记这个：我的工资是九万。",
        "我的工资是九万，这件事不要记下来。",
    ],
)
def test_an_exchange_off_the_record_is_blanked(said):
    turns = [*talk("Hello", "Hi", said, "90000, I see."), Turn("tool_result", "90000"), *talk("Next", "Yes")]
    assert [turn.text for turn in on_the_record(turns)] == ["Hello", "Hi", "", "", "", "Next", "Yes"]


@pytest.mark.parametrize(
    "said",
    [
        "Don't remember what I just said. Book a table.",
        "Oh, don't remember that.",
        "刚才说的别记。",
        "别记我刚才说的话",
    ],
)
def test_a_request_may_be_about_the_turn_before(said):
    turns = talk("Hello", "Hi", "I earn 90000.", "90000, I see.", said, "OK.", "Next")
    assert [turn.text for turn in on_the_record(turns)] == ["Hello", "Hi", "", "", "", "", "Next"]


@pytest.mark.parametrize(
    "said",
    [
        "I don't remember this.",
        "Sorry, I really do not remember what I just said.",
        "Don't remember this street at all.",
        "You don't remember that?",
        'Add a button that says "Don\'t remember this."',
        "Stream the file, don't keep it in memory.",
        "Take the title off the record.",
        "我不记得这个。",
        "这个不用记录日志。",
    ],
)
def test_words_that_only_resemble_such_a_request_erase_nothing(said):
    turns = talk("Hello", "Hi", said, "I see.")
    assert on_the_record(turns) == turns


def test_the_later_lines_of_a_long_turn_may_be_pasted_and_count_only_if_asked_for():
    notice = "Found on the door\nHouse rules\nNever leave boots in the hall.\nWe always lock the gate at nine."
    assert extract([Turn("user", notice)]) == []
    assert len(extract([Turn("user", f"{notice}\nRemember that my room is number 12.")])) == 1
