"""A caller that heard no reply sends its correction again."""

import pytest

from memsvc import NotFoundError

TABLE = "| Place | Code | Keeper |\n|---|---|---|\n| Shed | 4411 | Porter |\n| Gate | 7 | Clerk |"
SHAPES = [
    (TABLE, "| Shed | 5522 | Porter |"),
    (TABLE, "The shed code is 5522, and the porter keeps it."),
    ("- The depot has two doors.\n  - The shed code is 4411.\n  - Vans park outside.", "The shed code is 5522."),
    ("- The depot has 4411 doors.\n  - The shed is red.\n  - Vans park outside.", "The depot has 5522 doors."),
    ("- **Depot:** The shed code is 4411.", "The shed code is 5522."),
    ("- 2026-03-02: The shed code is 4411.", "The shed code is 5522."),
    ("- 仓库有两扇门。\n  - 棚屋的编号是 4411。\n  - 货车停在外面。", "棚屋的编号是 5522。"),
    ("```sh\nexport SHED_CODE=4411\n```", "export SHED_CODE=5522"),
]


@pytest.mark.parametrize("by_owner", [False, True])
@pytest.mark.parametrize(("written", "correction"), SHAPES)
def test_the_same_correction_is_made_already_and_another_is_refused(workspace, memory, written, correction, by_owner):
    workspace.write("memory/yard.md", f"## Yard\n\n{written}\n")
    old = memory.search("4411", passages=False).results[0].id

    def correct(text):
        return memory.owner.correct(old, text) if by_owner else memory.remember(text, supersedes=old)

    first, after = correct(correction), (workspace.root / "memory/yard.md").read_text("utf-8")
    again = correct(correction)
    assert (first.status, again.status, again.id) == ("saved", "duplicate", first.id)
    with pytest.raises(NotFoundError, match=f"replaced by {first.id}"):
        correct(correction.replace("5522", "552"))
    assert (workspace.root / "memory/yard.md").read_text("utf-8") == after
