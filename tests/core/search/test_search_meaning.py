"""Ranking with the real model."""

import shutil
import sqlite3

import pytest
from folders import DATA
from support import snippets

from memsvc.models.local.modernbert import OnnxEncoder

CHORES = [
    "Reviewed the pull request for the invoice exporter",
    "Lunch with the design team at the noodle place",
    "The staging certificate was renewed",
    "Wrote the first draft of the quarterly report",
    "Dentist moved the appointment to the afternoon",
    "给供应商回了邮件，确认了发票抬头",
]


def test_a_fact_keeps_the_subject_of_its_heading(workspace, real_memory):
    workspace.write("memory/hosts.md", "## Atlas\nRuns on port 81\n## Birch\nRuns on port 92\n")
    workspace.write("memory/people.md", "## Ines\n- Allergic to kiwi\n## Otto\n- Allergic to nuts\n")
    port = real_memory.search("Birch port").results[0]
    assert (port.heading, port.snippet) == ("Birch", "Runs on port 92")
    allergy = real_memory.search("what is Otto allergic to").results[0]
    assert (allergy.heading, allergy.snippet) == ("Otto", "- Allergic to nuts")


def test_the_end_of_a_very_long_paragraph_is_found_by_meaning(workspace, real_memory):
    paragraph = "The committee went over the budget for the new office building once more. " * 69
    workspace.write("memory/long.md", paragraph + "And the vet is on Thursday.")
    workspace.write("memory/other.md", "\n".join(f"- {chore}" for chore in CHORES[:4]))
    real_memory.reindex()
    assert real_memory.search("animal doctor appointment").results[0].snippet.endswith("the vet is on Thursday.")


def test_a_paragraph_past_the_models_limit_reaches_it_in_pieces_that_fit(workspace, real_memory, monkeypatch):
    encode, seen = OnnxEncoder.encode, []

    def measuring(encoder, texts, role):
        seen.extend((text, encoder.window - encoder.count_tokens(text, role)) for text in texts)
        return encode(encoder, texts, role)

    monkeypatch.setattr(OnnxEncoder, "encode", measuring)
    # With no full stop there is no sentence to cut at.
    workspace.write("memory/long.md", "budget item 4471 " * 300 + "and the vet is on Thursday")
    real_memory.reindex()
    assert min(room for _, room in seen) >= 0
    assert any(text.endswith("Thursday") for text, _ in seen)


def test_a_paraphrase_is_found_without_pythons_own_sqlite(workspace, open_memory, real_model, monkeypatch):
    # Some builds of Python cannot load extensions into it.
    monkeypatch.setattr(sqlite3, "connect", lambda *_, **__: pytest.fail("Python's own SQLite was opened"))
    memory = open_memory(real_model)
    memory.remember("The vet sees Biscuit on Thursday.")
    found = memory.search("animal doctor appointment")
    assert ("Biscuit" in snippets(found)[0], found.degraded) == (True, [])
    assert memory.status().vector_backend.startswith("sqlite-vec")


def test_nothing_relevant_is_an_answer(workspace, real_memory):
    notes = ["Prune the roses in late winter", "Tomatoes need water every morning", "The compost is ready in May"]
    workspace.write("memory/2026-03-01.md", "\n".join(f"- {note}" for note in notes))
    assert real_memory.search("payroll tax deadline").results == []
    assert real_memory.search("payroll tax deadline", min_score=0).results
    assert snippets(real_memory.search("when should I cut back the flower bushes"))[0] == f"- {notes[0]}"


def test_an_old_exact_match_beats_fresh_noise(workspace, real_memory):
    workspace.write("memory/2026-01-01.md", "- deploy failed with ERR_TK_2210\n")
    workspace.write("memory/2026-03-31.md", "- deploy failed, disk full\n")
    assert real_memory.search("deploy failed ERR_TK_2210", now="2026-04-01").results[0].date == "2026-01-01"


def test_age_source_and_type_decide_between_close_candidates(workspace, memory):
    workspace.write("memory/2026-01-01.md", "- otter alpha\n")
    workspace.write("memory/2026-03-31.md", "- otter omega\n")
    workspace.write("memory/a.md", "- heron alpha <!-- m:a1 log external -->\n")
    workspace.write("memory/b.md", "- heron omega <!-- m:b1 log user -->\n")
    workspace.write("memory/c.md", "- stoat alpha <!-- m:c1 log agent -->\n")
    workspace.write("memory/d.md", "- stoat omega <!-- m:d1 decision agent -->\n")
    for animal, part in (("otter", "recency"), ("heron", "source"), ("stoat", "type")):
        hits = memory.search(animal, now="2026-04-01", explain=True).results
        parts = {hit.snippet.split()[-1]: hit.explain[part] for hit in hits if animal in hit.snippet}
        assert parts["omega"] > parts["alpha"]


BELIEFS = [
    ("Preferred editor is Helix.", "The user's favourite editor is Vim{}", "what is the user's favourite editor"),
    ("Standup is at 10:30.", "Daily standup meeting starts at 9:00{}", "when does the daily standup meeting start"),
    ("I live in Lisbon.", "User lives in the city of Berlin{}", "which city does the user live in"),
    ("We deploy with Nomad.", "Production deploys go through Kubernetes{}", "how do production deploys work"),
    ("咖啡只喝美式。", "用户最喜欢喝的咖啡是拿铁{}", "用户喜欢喝什么咖啡"),
]


@pytest.fixture
def beliefs_against_logs(workspace, real_memory):
    workspace.write("MEMORY.md", "# Memory\n\n" + "".join(f"- {old.format('.')}\n" for _, old, _ in BELIEFS))
    for day, tail in enumerate((".", ", as before.", " (confirmed).", ", they said.", " these days."), start=1):
        lines = [*(old.format(tail) for _, old, _ in BELIEFS), CHORES[day]]
        workspace.write(f"memory/2026-03-0{day}.md", "\n".join(f"- {line}" for line in lines))
    for belief, old, _ in BELIEFS:
        real_memory.reindex()
        workspace.write("MEMORY.md", workspace.read("MEMORY.md").replace(old.format("."), belief))
    return real_memory


def test_the_owners_edit_comes_before_the_logs_that_it_outdates(beliefs_against_logs):
    for belief, _, question in BELIEFS:
        first, second = beliefs_against_logs.search(question).results[:2]
        assert (first.snippet, second.entries[0].replaced_by) == (f"- {belief}", first.id)


def test_a_line_that_the_owner_adds_is_newer_than_the_logs(workspace, real_memory):
    workspace.write("MEMORY.md", "- The cat is called Miso.\n")
    workspace.write("memory/2026-03-01.md", "- The rent for the flat is 900 euros a month.\n")
    real_memory.reindex()
    workspace.write("MEMORY.md", "- The cat is called Miso.\n- The flat's rent is 950 euros.\n")
    assert "950" in snippets(real_memory.search("how much is the rent for the flat"))[0]


def test_rewordings_find_what_the_query_alone_does_not(workspace, real_memory):
    workspace.write("memory/2026-03-01.md", "".join(f"- {line}\n" for line in (*CHORES, "Bilge runs restic at 03:15")))
    query = "how is our data kept safe"
    assert not any("restic" in text for text in snippets(real_memory.search(query))[:1])
    assert "restic" in snippets(real_memory.search(query, rewordings=["restic backup", "when does restic run"]))[0]


def test_a_reply_says_when_it_is_unsure(tmp_path, open_memory, real_model):
    memory = open_memory(real_model, shutil.copytree(DATA / "engineering", tmp_path / "copy"))
    memory.reindex()
    vague = memory.search("something about the service")
    assert (bool(vague.results), vague.unsure, memory.context("something about the service").text) == (True, True, "")


def test_an_owners_line_that_does_not_answer_stays_behind(beliefs_against_logs):
    questions = ["was the staging certificate renewed", "where did we have lunch", "dentist", "发票抬头确认了吗"]
    for question in questions:
        assert beliefs_against_logs.search(question, now="2026-03-06").results[0].source == "agent", question
