"""The routes behind the owner's page, and the merging of two edits."""

import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from memsvc.api.declaration import OPERATIONS
from memsvc.core.owner import merge
from memsvc.errors import InputError
from memsvc.server.app import create_app

LINES = st.lists(st.sampled_from(["", "a", "b", "c", "d", "e", "茶", "咖啡"]), max_size=10)


@given(LINES, LINES, LINES)
def test_merging_loses_no_written_line_and_invents_none(base, mine, theirs):
    written = {*mine, *theirs} - set(base)
    assert written <= set(merge(base, mine, theirs)) <= {*mine, *theirs}


@given(LINES, LINES)
def test_merging_with_no_change_or_the_same_change_gives_the_edit(base, edit):
    assert merge(base, edit, base) == merge(base, base, edit) == merge(base, edit, edit) == edit


def test_no_route_writes_as_the_owner_without_an_origin(workspace, memory):
    origin = "http://127.0.0.1:8765"
    writing = [one.route.split() for one in OPERATIONS if one.name.startswith("owner.") and one.writes]
    with TestClient(create_app(memory), base_url=origin) as api:
        assert {api.request(*route, json={}).status_code for route in writing} == {403}
        edit = {"text": "- Likes tea\n", "base": ""}
        assert api.put("/owner/beliefs", json=edit, headers={"Origin": origin}).status_code == 200
    assert workspace.read("MEMORY.md") == "- Likes tea\n"


@pytest.mark.parametrize(("mark", "encoding"), [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le")])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_saving_keeps_the_encoding_and_line_ends(workspace, memory, mark, encoding, end):
    file = workspace.write("MEMORY.md", f"{mark}- Likes tea{end}".encode(encoding))
    base = memory.owner.beliefs().text
    assert memory.owner.save_beliefs(f"- 喜欢咖啡\n{base}", base).merged is None
    assert file.read_bytes() == f"{mark}- 喜欢咖啡{end}- Likes tea{end}".encode(encoding)


def test_saving_keeps_the_stray_bytes_of_lines_that_look_alike(workspace, memory):
    before = "- 他喜欢喝茶，也喜欢喝咖啡，不喜欢喝酒\n".encode() * 3 + b"- Room \xfe\n- Room \xff\n"
    file = workspace.write("MEMORY.md", before)
    base = memory.owner.beliefs().text
    assert base.count("\ufffd") == 2
    memory.owner.save_beliefs(f"{base}- Likes tea\n", base)
    assert file.read_bytes() == before + b"- Likes tea\n"


@pytest.mark.parametrize("text", ["a\0b", "a\ud800"])
def test_text_that_a_note_cannot_hold_is_refused(memory, text):
    with pytest.raises(InputError, match="text"):
        memory.owner.save_beliefs(text, "")
