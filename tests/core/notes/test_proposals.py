"""`dream` with a language model: its wording of promotions, and its proposals for MEMORY.md."""

import json

import pytest
from support import WordEmbedder

from memsvc import Memory
from memsvc.errors import InputError

BELIEFS = "# Memory\n\n## Atlas\n- Backups go to Oslo.\n- Ines owns payroll.\n- Payroll is run monthly by Ines.\n"
UPDATE, MERGE = "Backups go to Bergen.", "Ines owns payroll, which is run monthly."


class Model:
    def __init__(self):
        self.calls, self.update, self.merge, self.belief, self.is_down = 0, UPDATE, MERGE, None, False

    def __call__(self, prompt):
        self.calls += 1
        items = [json.loads(line) for line in prompt.split("\n") if line.startswith('{"id"')]
        if self.is_down:
            return "Out of quota"
        if "passage" in items[0]:
            return json.dumps({"beliefs": [{"id": item["id"], "text": self.belief} for item in items]})
        notes = [note["id"] for note in items[0]["notes"]]
        update = {"beliefs": [items[0]["id"]], "notes": notes, "text": self.update}
        return json.dumps({"changes": [update, {"beliefs": [item["id"] for item in items[1:3]], "text": self.merge}]})


@pytest.fixture
def model():
    return Model()


@pytest.fixture
def memory(workspace, model):
    workspace.write("MEMORY.md", BELIEFS)
    workspace.write("memory/2026-01-05.md", "- Moved the backups from Oslo to Bergen.\n")
    with Memory(workspace.root, embedder=WordEmbedder(), llm=model) as memory:
        yield memory


def test_proposals_wait_as_diffs_and_accepting_them_supersedes_the_old_lines(workspace, memory, model):
    assert (memory.dream().proposals, model.calls) == ([], 0)
    update, merge = memory.dream(apply=True).proposals
    assert f"-- Backups go to Oslo.\n+- {UPDATE}" in update.diff
    assert workspace.read("MEMORY.md") == BELIEFS
    assert memory.dream(apply=True).proposals == memory.review().items == [update, merge]
    assert model.calls == 1
    for item in (update, merge):
        new = memory.accept(item.id)
        assert {memory.why(old.id).state for old in item.conflicts} == {"superseded"}
        assert {change.text for change in memory.why(new.id).changes} >= {old.text[2:] for old in item.conflicts}
    assert workspace.read("MEMORY.md") == f"# Memory\n\n## Atlas\n- {UPDATE}\n- {MERGE}\n"
    assert memory.review().items == []


@pytest.mark.parametrize("kept", ["Ines owns payroll.", "Ines owns the payroll."])
def test_a_merge_into_the_words_of_one_of_its_lines_keeps_them(workspace, memory, model, kept):
    workspace.write("MEMORY.md", BELIEFS.replace("Payroll is run monthly by Ines", "Ines owns the payroll"))
    model.merge = kept
    new = memory.accept(memory.dream(apply=True).proposals[1].id)
    assert workspace.read("MEMORY.md").endswith(f"Oslo.\n- {kept}\n")
    assert memory.why(new.id).state == "current"


def test_a_proposal_for_lines_that_have_changed_is_refused(workspace, memory):
    merge = memory.dream(apply=True).proposals[1]
    workspace.write("MEMORY.md", edited := BELIEFS.replace("monthly", "weekly"))
    with pytest.raises(InputError, match="edited since"):
        memory.accept(merge.id)
    assert workspace.read("MEMORY.md") == edited


def test_a_rejected_proposal_does_not_come_back_in_other_words(workspace, memory, model):
    for item in memory.dream(apply=True).proposals:
        memory.reject(item.id)
    (workspace.root / "state/local/verdicts.jsonl").unlink()
    model.update, model.merge = "The backups moved to Bergen.", "Payroll is run monthly, and Ines owns it."
    assert (memory.dream(apply=True).proposals, model.calls) == ([], 2)


def test_a_change_that_invents_or_loses_a_fact_is_dropped(workspace, memory, model):
    workspace.write("MEMORY.md", BELIEFS.replace("monthly", "on day 25"))
    model.update = "Backups go to Tromsø."
    assert memory.dream(apply=True).proposals == []


@pytest.mark.parametrize(
    ("said", "promoted"),
    [("Invoices are in EUR.", ["Invoices are in EUR."]), ("Invoices are in CHF.", ["Our invoices: EUR"]), (None, [])],
)
def test_the_model_words_or_refuses_a_promotion_once_and_a_failure_is_reported(
    workspace, memory, model, said, promoted
):
    workspace.write("memory/2026-01-06.md", "- Our invoices: EUR\n")
    for _ in range(3):
        memory.search("invoices EUR")
    model.belief, model.is_down = said, True
    failed = memory.dream(apply=True)
    assert (failed.promoted, len(failed.degraded)) == ([], 1)
    model.is_down = False
    assert [item.text for item in memory.dream(apply=True).promoted] == promoted
    assert not any(item.eligible for item in memory.dream().candidates)


def test_a_merge_of_equal_lines_leaves_those_of_another_file(workspace, memory, model):
    workspace.write("MEMORY.md", text := "## Atlas\n- Backups go to Oslo.\n" + "- Ines owns payroll.\n" * 2)
    workspace.write("USER.md", text)
    model.merge = "Payroll: Ines owns it."
    memory.accept(memory.dream(apply=True).proposals[1].id)
    assert workspace.read("MEMORY.md") == "## Atlas\n- Backups go to Oslo.\n- Payroll: Ines owns it.\n"
    assert workspace.read("USER.md") == text
