import pytest

from memsvc.capture.extraction import extract
from memsvc.capture.turns import Statement, Turn


def texts(*said):
    """The user speaks first, and the two take turns."""
    turns = [Turn("assistant" if index % 2 else "user", text) for index, text in enumerate(said)]
    return [statement.text for statement in extract(turns)]


@pytest.mark.parametrize(
    ("said", "kept", "kind"),
    [
        ("By the way, I live in Porto. What's the time?", "User: I live in Porto.", "fact"),
        ("Dr. Silva is my dentist, can you find the number?", "User: Dr. Silva is my dentist", "fact"),
        ("Mara: I prefer window seats.", "Mara: I prefer window seats.", "preference"),
        ("We chose SQLite.\nIt needs no server.", "User: We chose SQLite. It needs no server.", "decision"),
        ("Still to do:\n- rotate the signing key", "User: Still to do: rotate the signing key", "task"),
        ("对了，我住在杭州。", "用户：我住在杭州。", "fact"),
    ],
)
def test_a_statement_keeps_the_words_and_says_who_spoke(said, kept, kind):
    assert extract([Turn("user", said)]) == [Statement(kept, kind, 0)]


def test_the_hosts_name_for_the_speaker_is_used():
    assert extract([Turn("user", "I live in Porto.", name="Mara")])[0].text == "Mara: I live in Porto."


@pytest.mark.parametrize("role", ["tool_call", "tool_result", "external"])
def test_only_the_user_and_the_assistant_are_heard(role):
    assert extract([Turn(role, "We decided to use Redis for the queue.")]) == []


@pytest.mark.parametrize(
    "said",
    [
        "```\nWe decided to use Redis.\n```",
        "> We decided to use Redis.",
        'The sign reads "Welcome. We decided to use Redis."',
        "Translate to French: I live in Paris.",
        "Have we decided to use Redis?",
        "If we chose Redis, we would need a server.",
        "That is because we chose it.",
        "Rename the file to notes.txt",
        "I live in " + "a very " * 100 + "long street.",
    ],
)
def test_what_the_user_does_not_assert_or_cannot_stand_alone_is_skipped(said):
    assert texts(said) == []


def test_a_pronoun_brings_the_sentence_that_it_points_at():
    [kept] = texts("Find a present for my aunt", "Any hobbies?", "She is allergic to wool.")
    assert kept == "User: Find a present for my aunt. She is allergic to wool."


def test_a_proposal_counts_once_it_is_accepted():
    proposal = "I suggest Redis for the queue, since it is already deployed."
    assert texts("Which queue?", proposal, "Sounds good.") == [f"Assistant: {proposal} User: Sounds good."]
    assert texts("Which queue?", proposal, "Sounds good, but not yet.") == []
    assert texts("Which queue?", proposal) == []


@pytest.mark.parametrize(
    ("later", "stays_open"),
    [
        ("I added the disk alert.", False),
        ("I added the login page.", True),
        ("I have not added the disk alert.", True),
        ("Added the disk alert to your list.", True),
    ],
)
def test_a_task_is_kept_only_while_it_is_open(later, stays_open):
    task = "We still need to add a disk alert."
    assert (f"User: {task}" in texts(task, later)) == stays_open


@pytest.mark.parametrize(
    ("asked", "answered", "kept"),
    [
        ("What's your budget?", "about 1500 a month", ["Assistant: What's your budget? User: about 1500 a month"]),
        ("孩子多大了？", "三岁半", ["助手：孩子多大了？用户：三岁半"]),
        ("What's your budget?", "no idea", []),
        ("What's the capital of Peru?", "Lima", []),
    ],
)
def test_a_terse_answer_is_kept_with_its_question(asked, answered, kept):
    assert texts("Hello", asked, answered) == kept


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("login fails", "The cookie is set with Secure but staging is served over http."),
        ("定时任务没跑", "容器时区是 UTC，cron 按北京时间写的，差了八小时。"),
    ],
)
def test_a_diagnosis_needs_no_cue_word_after_trouble(trouble, cause):
    assert texts(trouble, cause) == [cause]
    assert texts("Hello", cause) == []


@pytest.mark.parametrize(
    ("said", "kept", "kind"),
    [
        ("I'm selling the van. It drinks diesel.", "User: I'm selling the van. It drinks diesel.", "decision"),
        ("Me and my aunt. Shes a pilot with Finnair.", "User: Me and my aunt. Shes a pilot with Finnair.", "fact"),
        ("no idea, I live in Porto", "User: I live in Porto", "fact"),
        ("Since I'm in Berlin, what time is that?", "User: I'm in Berlin", "fact"),
        ("still havent renewed the lease", "User: still havent renewed the lease", "task"),
        ("文档先放着，上线后再补", "用户：文档先放着，上线后再补", "task"),
    ],
)
def test_loosely_worded_statements_are_kept(said, kept, kind):
    assert extract([Turn("user", said)]) == [Statement(kept, kind, 0)]


@pytest.mark.parametrize("opening", ["请记住", "记住", "请记住，", "帮我记一下"])
def test_a_request_to_remember_keeps_what_follows(opening):
    assert [found.text for found in extract([Turn("user", f"{opening}我的代号是蓝松鸦。")])] == [
        "用户：我的代号是蓝松鸦。"
    ]


@pytest.mark.parametrize(
    ("said", "correction"),
    [
        ("The deploy window is Tuesday.", "Sorry, I meant Thursday."),
        ("The standup is at 9am.", "Actually no, it's at 10am."),
        ("The standup is at 9am.", "No wait. The standup is at 10am."),
        ("My flight is on March 3.", "Correction: March 5."),
        ("Our office is in Porto.", "Just kidding, it is in Braga."),
        ("We decided to use Redis for the queue.", "Scratch that, Valkey."),
        ("我的生日是三月五号。", "不对，是三月六号。"),
        ("我住在杭州。", "说错了，是苏州。"),
    ],
)
def test_a_statement_is_never_kept_without_its_correction(said, correction):
    assert len(texts(said)) == 1
    (note,) = texts(f"{said} {correction}")
    assert note.endswith(correction)
    assert said in note
    assert correction.split()[-1] in texts(said, "OK.", correction)[-1]


@pytest.mark.parametrize(
    "form",
    [
        "{}. Just kidding.",
        "{}, just kidding.",
        "{}. Scratch that. Can you run the tests?",
        "Is this true? {}.",
        "{}. Is that correct?",
    ],
)
def test_what_the_user_disowns_is_not_noted(form):
    assert texts("Our office is in Porto.")
    assert texts(form.format("our office is in Porto")) == []


@pytest.mark.parametrize("said", ["我的工资是三万。开玩笑的。", "这是真的吗？我的工资是三万。"])
def test_what_the_user_disowns_in_chinese_is_not_noted(said):
    assert texts(said) == []


@pytest.mark.parametrize(
    "sequel", ["I don't remember this street.", "I meant to call you.", "No problem.", "Make that table wider."]
)
def test_words_that_only_resemble_a_retraction_change_nothing(sequel):
    assert texts(f"Our office is in Porto. {sequel}") == texts("Our office is in Porto.")
