import pytest
from notes import entries_of, texts_of

from memsvc.store.workspace.entries import ENTRY_TOKENS
from memsvc.text.budget import count_tokens, split_to_fit


def test_each_entry_has_its_own_heading_path(workspace):
    entries = entries_of(workspace, "# Hosts\n## Atlas\nRuns on port 81\n## Birch\n- Runs on port 92\n## Atlas\nOld\n")
    assert [(e.heading, e.snippet, e.start_line) for e in entries] == [
        ("Hosts > Atlas", "Runs on port 81", 3),
        ("Hosts > Birch", "- Runs on port 92", 5),
        ("Hosts > Atlas", "Old", 7),
    ]


def test_a_list_item_keeps_its_children(workspace):
    first, second = entries_of(workspace, "- **db**: Postgres\n  - port 5432\n\t- pooled\n- cache\n")
    assert (first.start_line, first.end_line, second.start_line) == (1, 3, 4)
    assert first.body == "db: Postgres\nport 5432\npooled"


@pytest.mark.parametrize("mark", ["* ", "+ ", "1. ", "1) ", "-\xa0", "-\u3000", "• ", "1、", "\x1b[32m- ", "\ufeff- "])
def test_bullets_are_told_apart_however_they_were_typed(workspace, mark):
    assert texts_of(workspace, f"# Birds\n{mark}otter\n{mark}heron\n") == [f"{mark}otter", f"{mark}heron"]


def test_terminal_colours_do_not_stick_to_words(workspace):
    assert entries_of(workspace, "- build \x1b[1;31mfailed\x1b[0m\n")[0].body == "build failed"


@pytest.mark.parametrize("line", ["**Otto**", "About Otto:", "**Otto:**", "Otto："])
@pytest.mark.parametrize("below", ["- nuts\n- bees", "```\nnuts\n```", "\n|allergy|\n|-|\n|nuts|"])
def test_a_line_that_introduces_a_block_is_its_subject(workspace, line, below):
    *_, introduced, _, later = entries_of(workspace, f"{line}\n{below}\n\nInes is next.\n- kiwi\n")
    assert "Otto" in introduced.context
    assert "Otto" not in later.context


def test_a_table_row_carries_its_header(workspace):
    entries = entries_of(workspace, "| Host | Port |\n|---|---|\n| Atlas | 81 |\n| a\\|b | 92 | spare |\n")
    assert [(e.start_line, e.body) for e in entries] == [
        (3, "Host: Atlas; Port: 81"),
        (4, "Host: a\\|b; Port: 92; spare"),
    ]


def test_a_comment_in_code_is_not_a_heading(workspace):
    code, after = entries_of(workspace, "## Build\n```sh\n# clean\n\n## twice\nmake\n```\nDone\n")
    assert (code.start_line, code.end_line, after.heading) == (2, 7, "Build")


@pytest.mark.parametrize(
    "broken",
    [
        "```sh\nmake",
        "~~~\nmake",
        "```sh\nmake\n```py\nrun()\n```",
        "- step\n  ```\nmake\n```",
        "1. step\n   ```sh\nmake\n   ```",
        "- ```\n  make\n- ```\n  make",
        "".join(f"{'  ' * depth}- make\n" for depth in range(200)),
    ],
    ids=range(7),
)
def test_sloppy_fences_and_deep_lists_do_not_swallow_the_next_section(workspace, broken):
    *before, last = entries_of(workspace, f"{broken}\n\n## Birch\n- port 92\n")
    assert (last.heading, last.snippet) == ("Birch", "- port 92")
    assert any("make" in entry.body for entry in before)


@pytest.mark.parametrize("line", ["```make otter``` fixes it", "~~~ otter ~~~", "``` otter was here", "<p>otter</p>"])
def test_text_that_looks_like_markup_is_kept(workspace, line):
    assert "otter" in entries_of(workspace, line)[0].body


def test_dashes_under_text_are_a_rule(workspace):
    assert [(e.heading, e.snippet) for e in entries_of(workspace, "one\n---\ntwo\n")] == [("", "one"), ("", "two")]


@pytest.mark.parametrize("title", ["Moved to Berlin", "Decided on Redis", "决定用Go"])
@pytest.mark.parametrize("below", ["", "### 10:00\n", "### Notes\n", "---\n", "- \n"])
def test_a_heading_with_nothing_under_it_is_the_note(workspace, title, below):
    assert texts_of(workspace, f"## {title}\n{below}## Next\nmore\n") == [f"## {title}", "more"]


@pytest.mark.parametrize("title", ["Decisions", "Key decisions", "Lessons learned", "待办事项", "2026-03-02", "09:30"])
def test_an_empty_label_is_not_an_entry(workspace, title):
    assert texts_of(workspace, f"## {title}\n") == []


def test_the_end_of_a_long_heading_is_not_lost(workspace):
    assert "otter" in entries_of(workspace, f"## {'word ' * 40}otter\n- below\n")[0].body


def test_a_pasted_transcript_is_divided_by_turn(workspace):
    text = "user: where?\nassistant: In Oslo,\nby the pier.\nassistant: HEARTBEAT_OK\n用户：好\n\nNO_REPLY\n"
    assert texts_of(workspace, text) == ["user: where?", "assistant: In Oslo,\nby the pier.", "用户：好"]


def test_chat_metadata_is_marked_as_noise(workspace):
    assert [e.importance for e in entries_of(workspace, '```json\n{"message_id": "7"}\n```\nHello\n')] == [0, 5]


def test_a_long_run_is_divided_between_lines_and_keeps_its_subject(workspace):
    text = "- Atlas\n" + "\n".join(f"  - step number {n} went well" for n in range(3000))
    entries = entries_of(workspace, text)
    assert "\n".join(e.snippet for e in entries) == text
    assert max(count_tokens(e.body) for e in entries) <= ENTRY_TOKENS
    assert {e.context for e in entries[1:]} == {"Atlas"}


@pytest.mark.parametrize("unit", ["word ", "A sentence. ", "数据", "x", ".", "好。"])
def test_a_long_line_is_embedded_in_pieces_that_lose_nothing(unit):
    pieces = split_to_fit(unit * 2000, 50)
    assert "".join(pieces) == unit * 2000
    assert all(0 < count_tokens(piece) <= 50 for piece in pieces)


@pytest.mark.parametrize("item", ["- Open at nine", "1. Open at nine\n   - Six in summer", "- 九点开门"])
@pytest.mark.parametrize(
    "below",
    ["| Plan | Price |\n|---|:-:|\n| Pro | 22 |\n| Max | 40 |", "**Daniel**\n- Has a van", "For Otto:\n1. Likes tea"],
)
def test_a_table_or_subject_line_needs_no_blank_line_after_a_list(memory, item, below):
    def read(gap):
        entries = memory._store.entries_of("MEMORY.md", f"{item}{gap}{below}".split("\n"))
        return [(entry.context, entry.body) for entry in entries]

    assert read("\n") == read("\n\n")
