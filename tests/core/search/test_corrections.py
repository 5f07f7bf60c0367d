import pytest
from support import snippets

from memsvc.errors import ForbiddenError, NotFoundError

OLD, NEW = "The Atlas service runs on port 81.", "The Atlas service runs on port 92."
in_log_and_beliefs = pytest.mark.parametrize("durable", [False, True])


@in_log_and_beliefs
@pytest.mark.parametrize(("before", "after"), [(OLD, NEW), ("用户的办公室在杭州。", "用户的办公室在上海。")])
def test_a_superseded_entry_leaves_results_and_stays_in_history(memory, durable, before, after):
    old = memory.remember(before, durable=durable)
    new = memory.remember(after, supersedes=old.id, agent="ada")
    assert new.path == old.path
    assert snippets(memory.search(before, min_score=0)) == [f"- {after}"]
    story = memory.why(old.id)
    assert (story.state, before in story.text) == ("superseded", True)
    assert (story.changes[-1].detail, story.changes[-1].agent) == (f"replaced by {new.id}", "ada")


@in_log_and_beliefs
def test_following_the_hint_about_a_conflict_leaves_one_copy(workspace, memory, durable):
    old = memory.remember(OLD, durable=durable)
    new = memory.remember(NEW, durable=durable)
    assert [other.id for other in new.conflicts] == [old.id]
    assert memory.remember(NEW, supersedes=old.id).id == new.id
    assert workspace.read(new.path).count(NEW) == 1
    assert snippets(memory.search("Atlas port")) == [f"- {NEW}"]


@in_log_and_beliefs
def test_a_correction_can_be_sent_twice_and_a_stale_one_names_the_successor(memory, durable):
    old = memory.remember(OLD, durable=durable)
    new = memory.remember(NEW, supersedes=old.id)
    again = memory.remember(NEW, supersedes=old.id)
    assert (again.status, again.id) == ("duplicate", new.id)
    with pytest.raises(NotFoundError, match=new.id):
        memory.remember("The Atlas service runs on port 70.", supersedes=old.id)


@in_log_and_beliefs
@pytest.mark.parametrize("last", [OLD, NEW.replace("Atlas", "ATLAS")], ids=["going back", "spelling"])
def test_a_correction_may_resemble_what_it_corrects(memory, durable, last):
    new = memory.remember(NEW, supersedes=memory.remember(OLD, durable=durable).id)
    assert memory.remember(last, supersedes=new.id).status == "saved"
    assert snippets(memory.search("Atlas port")) == [f"- {last}"]


def test_a_correction_keeps_the_heading_and_journals_no_secret(workspace, memory):
    key = "ghp_" + "a1B2c3" * 6
    workspace.write("MEMORY.md", f"## Atlas\n- Deploy token: {key}\n\n## Birch\n- Runs on port 92.\n")
    new = memory.remember("The deploy token is in the vault.", supersedes=memory.search("deploy").results[0].id)
    line = f"- The deploy token is in the vault. <!-- m:{new.id} fact agent -->"
    assert workspace.read("MEMORY.md") == f"## Atlas\n{line}\n\n## Birch\n- Runs on port 92.\n"
    assert key not in "".join(file.read_text("utf-8") for file in workspace.root.glob("journal/*.jsonl"))


def test_a_contract_cannot_be_superseded(workspace, memory):
    workspace.write("contracts/ports.md", f"- {OLD}\n")
    with pytest.raises(ForbiddenError):
        memory.remember(NEW, supersedes=memory.search("Atlas").results[0].id)


TEAM = "- Team\n  - Ines owns billing\n  - Otto owns search\n  - Mira owns deploys\n"


@pytest.mark.parametrize("path", ["MEMORY.md", "memory/2026-01-05.md"])
def test_a_correction_of_one_item_does_not_take_its_siblings(workspace, memory, path):
    workspace.write(path, TEAM)
    entry = memory.search("who owns billing").results[0].id
    entry = memory.remember("Pavel owns billing", supersedes=entry).id
    assert snippets(memory.search("Mira")) == [TEAM.strip().replace("Ines", "Pavel")]
    whole = "Team: Rosa owns billing, Otto owns search and Mira owns deploys"
    assert memory.remember(whole, supersedes=entry).reason == f"it replaces {entry}"
    assert snippets(memory.search("Mira")) == [f"- {whole}"]


@pytest.mark.parametrize("gap", [" ", "\n"])
def test_a_correction_says_what_else_went_with_the_entry(workspace, memory, gap):
    workspace.write("MEMORY.md", f"- {OLD}{gap}Otto holds the pager.\n")
    result = memory.remember(NEW, supersedes=memory.search("Atlas").results[0].id)
    assert (result.status, "Otto holds the pager." in result.reason) == ("saved", True)
