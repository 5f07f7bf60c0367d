"""A day's log that goes on in further files behaves as one log."""

from datetime import date, timedelta

import pytest

from memsvc.store.workspace import logs


@pytest.fixture(autouse=True)
def one_note_to_a_file(monkeypatch):
    monkeypatch.setattr(logs, "_LOG_BYTES", 30)


def fill(memory, parts, **options):
    birds = ["heron", "tern", "gull", "swan", "coot", "wren", "lark", "rook", "teal", "kite", "dove", "crow"]
    return [memory.remember(f"The {bird} nests by the north pier.", **options) for bird in birds[:parts]]


@pytest.mark.parametrize("parts", [1, 8, 11])
@pytest.mark.parametrize("shrinking", [None, "emptied", "deleted"])
def test_a_return_to_an_earlier_value_is_saved_and_told_last(workspace, memory, parts, shrinking):
    first = workspace.root / fill(memory, parts)[0].path
    memory.remember("The staging port is 8080.")
    if shrinking:
        first.write_text("") if shrinking == "emptied" else first.unlink()
    assert memory.remember("The staging port is 9090.").path == f"memory/{date.today()}_{parts + 2}.md"
    assert memory.remember("The staging port is 8080.").status == "saved"
    memory.remember("The ferry leaves from the south quay.")
    text = memory.bootstrap().text
    assert "9090" in text
    assert "south quay" in text


def test_many_parts_of_another_project_leave_room_for_yesterday(workspace, memory):
    workspace.write(f"memory/{date.today() - timedelta(1)}.md", "- Otto moved the launch to Friday.\n")
    fill(memory, 6, project="example.com/theirs")
    assert "Otto" in memory.bootstrap(project="example.com/mine").text
