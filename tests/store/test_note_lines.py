import re
from pathlib import Path

from fuzzing import examples
from hypothesis import given
from hypothesis import strategies as st

from memsvc.config import Settings
from memsvc.store.workspace.entries import parse_note

STARTS = [
    "",
    "",
    "- ",
    "  - ",
    "\t",
    "    ",
    "1. ",
    "> ",
    "# ",
    "### ",
    "| ",
    "user: ",
    "``` ",
    "- [ ] ",
    "• ",
    "key: ",
]
MARKS = [
    "",
    "",
    "---",
    "```",
    "  ```",
    "```sh",
    "- ```",
    "~~~",
    "|---|",
    "===",
    "-",
    ">",
    "#",
    "\x0c",
    "\u2028",
    "\xa0",
]
ENDS = ["", "", " |", ":", " ```", " 数据", " long" * 150]
LINES = st.lists(st.sampled_from(MARKS) | st.tuples(st.sampled_from(STARTS), st.sampled_from(ENDS)), max_size=25)


def checked_entries(lines, ending="\n"):
    entries = parse_note("memory/a.md", "".join(line + ending for line in lines), Settings(Path())).entries
    previous = 0
    for entry in entries:
        assert previous < entry.start_line <= entry.end_line <= len(lines)
        assert entry.snippet == "\n".join(lines[entry.start_line - 1 : entry.end_line])
        previous = entry.end_line
    assert len({entry.id for entry in entries}) == len(entries)
    return entries


@examples(600)
@given(LINES, st.sampled_from(["\n", "\r\n", "\r"]))
def test_entries_are_exactly_their_lines_and_no_word_is_lost(shapes, ending):
    lines = [shape if isinstance(shape, str) else f"{shape[0]}w{n}x{shape[1]}" for n, shape in enumerate(shapes)]
    indexed = " ".join(f"{entry.heading} {entry.body}" for entry in checked_entries(lines, ending))
    assert set(re.findall(r"w\d+x", indexed)) == set(re.findall(r"w\d+x", " ".join(lines)))


@examples(200)
@given(st.lists(st.text(st.characters(exclude_characters="\r\n") | st.sampled_from("#-|`> \t:"), max_size=20)))
def test_any_text_can_be_read(lines):
    checked_entries(lines)
