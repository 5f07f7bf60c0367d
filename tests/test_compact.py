import pytest

GOAL = "Migrate the billing service to the new cluster. Never touch the invoices table."
ENGLISH = "We decided to use Postgres instead of MySQL because it has better JSON support."
CHINESE = "我们决定用 Redis 做缓存，因为它更快。"


def user(text):
    return {"role": "user", "content": text}


def again(memory, compacted):
    return memory.compact("s", [user(GOAL), user(compacted.summary), user("Go on.")])


@pytest.mark.parametrize("known", [False, True], ids=["new", "noted in another session"])
@pytest.mark.parametrize("decision", [ENGLISH, CHINESE])
def test_repeated_compactions_keep_decisions_and_reasons(memory, decision, known):
    if known:
        memory.flush("earlier", [user(decision)])
    third = again(memory, again(memory, memory.compact("s", [user(GOAL), user(decision)])))
    assert third.summary.count(decision) == 1
    assert third.goal == GOAL
    assert "invoices" in third.constraints[0]
    assert third.evidence


@pytest.mark.parametrize("session", ["s", "earlier"])
def test_forgotten_and_superseded_decisions_are_dropped(memory, session):
    notes = memory.flush(session, [user(ENGLISH), user(CHINESE)]).saved
    first = memory.compact("s", [user(GOAL), user(ENGLISH), user(CHINESE)])
    assert len(first.decisions) == 2
    memory.remember("We use SQLite for billing.", type="decision", source="user", supersedes=notes[0].id)
    memory.forget(text="Redis")
    summary = again(memory, first).summary
    assert "Postgres" not in summary
    assert "Redis" not in summary


def test_flushing_our_own_texts_saves_nothing(memory):
    texts = [memory.compact("s", [user(GOAL), user(ENGLISH)]).summary, memory.bootstrap().text]
    texts.append(memory.context("Postgres JSON").text)
    assert all("Postgres" in text for text in texts)
    flushed = memory.flush("other", [user(text) for text in texts])
    assert (flushed.saved, flushed.turns) == ([], 0)


def test_a_question_is_open_until_it_is_answered(memory):
    messages = [user(GOAL), {"role": "assistant", "content": "Should we keep the old cluster? It costs little."}]
    assert memory.compact("s", messages).open_questions == ["Should we keep the old cluster?"]
    assert memory.compact("s", [*messages, user("Yes, keep it.")]).open_questions == []


@pytest.mark.parametrize("said", ["Don't remember this: my salary is 90000 euros.", "别记这个：我的工资是90000元。"])
def test_a_turn_that_is_off_the_record_stays_out_of_the_summary(memory, said):
    messages = [{"role": "user", "content": text} for text in (said, "We decided to ship the parcels by rail.")]
    summary = memory.compact("talk", messages).summary
    assert ("90000" in summary, "rail" in summary) == (False, True)
