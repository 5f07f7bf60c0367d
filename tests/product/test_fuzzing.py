"""Our parsers on text built from the pieces that they look for."""

import json
import shutil
from contextlib import suppress
from datetime import date

import pytest
from fuzzing import effort
from hypothesis import example, given
from hypothesis import strategies as st
from pydantic import TypeAdapter
from support import WordEmbedder

from memsvc import Memory, MemsvcError
from memsvc.config import Settings
from memsvc.core.tasks import artefacts, todo
from memsvc.core.transcripts.messages import turns_of
from memsvc.core.transcripts.reading import read_transcript
from memsvc.store.workspace.annotations import without_annotations
from memsvc.store.workspace.entries import parse_note
from memsvc.store.workspace.journal_entries import parse_journal
from memsvc.text.dates import AmbiguousDateError, find_date, without_timestamps
from memsvc.text.encoding import UndecodableError, decode, split_lines


def made_of(*pieces, most=12):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=most).map("".join)


OPENINGS = [
    "",
    "",
    "# ",
    "## ",
    "- ",
    "  - ",
    "\t",
    "1. ",
    "> ",
    "```",
    "~~~",
    "---",
    "===",
    "|",
    "-|-",
    "• ",
    "user: ",
]
OPENINGS += ["- [ ] ", "- [x] ", "  - [-] ", "## 2026-03-02 ", "<!--", "  - Steps: ", "  - Reason: ", "date: ", "\xa0"]
WORDS = made_of(
    *(
        "otter",
        "水獭",
        " ",
        "|",
        "**",
        ":",
        "-->",
        "Step 2",
        "1-3",
        "01/02/2026",
        "Goal",
        "\ufeff",
        "\x0c",
        "\u2028",
        "²",
    ),
    *("<!-- m:k3f9 fact user -->", "<!-- step:1 -->", "<!-- step:999999 -->", "<!-- steps:3 -->", "```"),
    most=4,
)
LINES = st.lists(st.tuples(st.sampled_from(OPENINGS), WORDS).map("".join), max_size=12)
MARKDOWN = LINES.map("\n".join)
DATES = made_of(
    *("2026", "1900", "9999", "0", "02", "31", "13", "3", "-", "/", ".", " ", "年", "月", "日", "号", "٣", "２", "²"),
    *(
        "March",
        "ſep",
        "aprİl",
        "aprıl",
        "last ",
        "next ",
        "since ",
        " to ",
        " ago",
        " days",
        " years",
        "week",
        "Friday",
    ),
    *("上", "周", "前", "天", "三", "十", "去年", "到", "Q4", "yesterday", "the 31st"),
    most=8,
)
SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "otter", "\ud800", "2026-03-02"])
)
ANY = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("a"), inner), max_leaves=3
)


def objects(**fields):
    """Each field is right, missing, or of any other type."""
    return st.fixed_dictionaries({}, optional={key: st.one_of(value, value, ANY) for key, value in fields.items()})


def one(*values):
    return st.sampled_from(values)


CALL = objects(name=one("bash"), arguments=one('{"a": 1}', "{"))
BLOCK = objects(type=one("text", "tool_use", "tool_result"), text=WORDS, name=one("bash"), input=ANY, content=WORDS)
TIME = one("2026-03-02T10:00:00Z", "0001-01-01T00:00+23:00", 1772445600000)
MESSAGE = st.builds(
    dict.__or__,
    st.fixed_dictionaries({"role": one("user", "assistant", "tool"), "content": WORDS | st.lists(BLOCK, max_size=2)}),
    objects(id=WORDS, time=TIME) | objects(role=WORDS, tool_calls=st.lists(objects(function=CALL), max_size=2)),
)
RECORD = MESSAGE | st.builds(
    dict.__or__,
    objects(uuid=WORDS, sessionId=WORDS, timestamp=TIME),
    st.fixed_dictionaries({"type": one("user", "message", "response_item"), "message": MESSAGE})
    | st.fixed_dictionaries({"type": one("event_msg", "response_item", "session_meta"), "payload": MESSAGE | BLOCK}),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzing")


@effort(150)
@given(st.binary(max_size=30) | st.builds(str.encode, WORDS, one("utf-16", "utf-16-be", "gb18030"), st.just("replace")))
def test_bytes_are_refused_or_become_text_that_can_be_stored(data):
    with suppress(UndecodableError):
        found = decode(data)
        found.text.encode()
        assert found.warning or found.mark + found.text.encode(found.encoding) == data


@effort(200)
@given(MARKDOWN)
def test_an_entry_is_the_lines_that_it_names(folder, text):
    lines = [without_annotations(line) for line in split_lines(text)]
    entries = parse_note("memory/a.md", text, Settings(folder)).entries
    assert len({entry.id for entry in entries}) == len(entries)
    for entry in entries:
        assert 1 <= entry.start_line <= entry.end_line <= len(lines)
        assert entry.snippet == "\n".join(lines[entry.start_line - 1 : entry.end_line])


@effort(200)
@given(MARKDOWN.map(split_lines))
@example(["- [ ] a <!-- step:999999 -->", "- [ ] b"])
def test_steps_get_numbers_of_their_own_and_keep_them(lines):
    numbered = todo.numbered(lines)
    steps = todo.steps_of(numbered)
    assert todo.numbered(numbered) == numbered
    assert len({step.number for step in steps} - {0}) == len(steps)
    for step in steps:
        ticked = {each.number: each.state for each in todo.steps_of(todo.marked(numbered, step.number, "x"))}
        assert ticked[step.number] == "done"


@effort(150)
@given(MARKDOWN)
def test_any_task_file_is_read_as_every_kind_of_artefact(folder, text):
    entries = parse_note("tasks/t/FINDINGS.md", text, Settings(folder)).entries
    items = list(artefacts.items_of(split_lines(text), lambda: entries))
    artefacts.plan_of(items)
    for item in items:
        assert artefacts.finding_of(item).id == artefacts.decision_of(item).id == artefacts.checkpoint_of(item).id != ""


@effort(300)
@given(DATES, one(None, "dmy", "mdy"))
@example("3 aprİl 2026", None)
@example("aprıl 3 2026", None)
def test_a_date_is_real_or_said_to_be_ambiguous(text, order):
    try:
        day = find_date(text, order)
    except AmbiguousDateError:
        assert order is None
    else:
        assert day is None or 1900 <= day.year <= 2099
    assert len(without_timestamps(text)) <= len(text)


@effort(60)
@given(
    st.dates(date(1900, 1, 1), date(2099, 12, 31)), one("%Y-%m-%d", "%Y%m%d", "%d.%m.%Y", "%B %d, %Y", "%Y年%m月%d日")
)
def test_a_date_is_read_as_it_was_written(day, form):
    assert find_date(f"Notes of {day.strftime(form)} (draft)") == day


def test_the_days_of_a_query_are_in_order(memory):
    @effort(150)
    @given(DATES, one("1900-01-01", "2024-02-29", "2999-12-31"))
    def check(text, now):
        assert all(span.first <= span.last for span in memory.search(f"otter {text}", now=now).dates)

    check()


@effort(150, share=0.5)
@given(st.lists(RECORD.map(json.dumps) | ANY.map(json.dumps) | WORDS, max_size=4))
def test_a_transcript_gives_messages_that_a_flush_takes(folder, lines):
    (file := folder / "t.jsonl").write_bytes("\n".join(lines).encode())
    try:
        messages = read_transcript(file).messages
    except MemsvcError:
        return
    assert len({message["id"] for message in messages}) == len(messages)
    assert len(turns_of(messages)) <= len(messages)
    json.dumps(messages, ensure_ascii=False).encode()


@effort(100)
@given(
    st.lists(
        objects(text=WORDS, name=WORDS, role=WORDS, session=WORDS, source=WORDS, id=WORDS, v=one(1, 2)), max_size=4
    )
)
def test_a_journal_entry_names_its_own_line(changes):
    records = [{"v": 1, "id": "a", "time": "2026-03-02T10:00", "kind": "turn", "text": "hi"} | each for each in changes]
    for entry in parse_journal("journal/2026-03-02.jsonl", "\n".join(map(json.dumps, records))).entries:
        assert entry.start_line == entry.end_line
        assert str(records[entry.start_line - 1]["text"]).encode("utf-8", "replace").decode() in entry.snippet
        (entry.id + entry.heading + entry.context).encode()


@pytest.mark.parametrize("damaged", ["journal", "state/ledger", "state/review", "state/locks"])
def test_a_stored_field_of_the_wrong_type_breaks_no_call(workspace, tmp_path, damaged):
    said = [{"role": "user", "content": "Remember that we use Postgres because it is fast.", "time": "2026-03-02"}]
    with Memory(workspace.root, embedder=WordEmbedder()) as memory:
        note = memory.flush("s", said).saved[0].id
        for query in ("Postgres", "use Postgres", "Postgres fast"):
            memory.search(query)
        assert memory.dream(apply=True).promoted
        old = memory.remember("The badge of the office is teal.").id
        memory.remember("The badge of the office is red.", supersedes=old)
        memory.remember("The invoices go to the Lisbon office.", source="tool", durable=True)
        memory.forget(text="bluejay")
        memory.locks.acquire("send")
    files = sorted(str(file.relative_to(workspace.root)) for file in workspace.root.glob("[js]*/**/*.jsonl"))
    files = [path for path in files if path.startswith(damaged)]
    stored = {path: [json.loads(line) for line in workspace.read(path).splitlines()] for path in files}
    fields = [(path, row, key) for path in files for row, record in enumerate(stored[path]) for key in record]
    calls = [
        lambda memory: memory.search("Postgres"),
        lambda memory: memory.why(note),
        lambda memory: memory.flush("s", [*said, {"role": "user", "content": "Remember that I prefer green tea."}]),
        lambda memory: memory.remember("The ferry leaves at nine.", durable=True),
        lambda memory: memory.locks.all(),
        *(Memory.bootstrap, Memory.review, Memory.dream, Memory.status),
        lambda memory: memory.forget(id=note),
    ]

    @effort(4, share=0.03)
    @given(st.dictionaries(st.sampled_from(fields), ANY, min_size=1, max_size=4))
    @example({field: 5 for field in fields if field[2] not in ("v", "id", "time", "kind")})
    @example({field: [{}] for field in fields if field[2] not in ("v", "id", "time", "kind")})
    @example({field: "otter" for field in fields if field[2] not in ("v", "id", "kind")})
    @example({field: "\ud83d" for field in fields if field[2] not in ("v", "kind")})
    def check(changes):
        shutil.rmtree(copy := tmp_path / "copy", ignore_errors=True)
        shutil.copytree(workspace.root, copy)
        for path, records in stored.items():
            edited = [
                {key: changes.get((path, row, key), value) for key, value in record.items()}
                for row, record in enumerate(records)
            ]
            (copy / path).write_text("".join(f"{json.dumps(record)}\n" for record in edited))
        with Memory(copy, embedder=WordEmbedder()) as memory:
            for call in calls:
                with suppress(MemsvcError):
                    result = call(memory)
                    TypeAdapter(type(result)).dump_json(result, warnings="error")

    check()
