import json

import pytest
from support import WordEmbedder

from memsvc import Memory
from memsvc.errors import ModelError

GOAL = "Migrate the billing service to the new cluster. Never touch the invoices table."
ENGLISH = "We decided to use Postgres instead of MySQL because it has better JSON support."
CHINESE = "我们决定用 Redis 做缓存，因为它更快。"
LATER = [text for n in range(4) for text in (f"Rename column c{n}.", f"Renamed c{n}.")]
CALL = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "edit", "arguments": "{}"}}]}
RESULT = {"role": "tool", "tool_call_id": "c", "content": "ok"}


def user(text):
    return {"role": "user", "content": text}


def talk(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]


def again(memory, compacted):
    first, *rest = compacted.messages
    return memory.compact("s", [first, user(compacted.summary), *rest, *talk(*LATER)])


def with_model(memory, messages, model, session="s"):
    memory.flush(session, messages)
    with Memory(memory.workspace, embedder=WordEmbedder(), llm=model) as asking:
        return asking.compact(session, messages)


@pytest.mark.parametrize("known", [False, True], ids=["new", "said in another session"])
@pytest.mark.parametrize("decision", [ENGLISH, CHINESE])
def test_repeated_compactions_keep_decisions_and_reasons(memory, decision, known):
    if known:
        memory.flush("earlier", [user(decision)])
    third = again(memory, again(memory, memory.compact("s", talk(GOAL, "Fine.", decision, "Fine.", *LATER))))
    assert third.summary.count(decision) == 1
    assert third.goal == GOAL
    assert third.evidence


def test_forgotten_and_superseded_decisions_are_dropped(memory):
    first = memory.compact("s", talk(GOAL, "Fine.", f"Remember: {ENGLISH}", "Fine.", CHINESE, "好。", *LATER))
    assert ("Postgres" in first.summary, "Redis" in first.summary) == (True, True)
    [old] = first.flushed.saved
    memory.remember("Billing uses SQLite.", type="decision", source="user", supersedes=old.id)
    memory.forget(text="Redis")
    summary = again(memory, first).summary
    assert ("Postgres" in summary, "Redis" in summary) == (False, False)


def test_flushing_our_own_texts_saves_nothing(memory):
    memory.remember(ENGLISH, type="decision", source="user")
    texts = [memory.compact("s", talk(GOAL, "Fine.", ENGLISH, "Fine.", *LATER)).summary, memory.bootstrap().text]
    texts.append(memory.context("Postgres JSON").text)
    assert all("Postgres" in text for text in texts)
    flushed = memory.flush("other", [user(text) for text in texts])
    assert (flushed.saved, flushed.turns) == ([], 0)


def test_a_question_is_open_until_it_is_answered(memory):
    messages = talk(GOAL, "Should we keep the old cluster? It costs little.")
    assert memory.compact("s", messages).open_questions == ["Should we keep the old cluster?"]
    assert memory.compact("s", [*messages, user("Yes, keep it.")]).open_questions == []


@pytest.mark.parametrize("said", ["Don't remember this: my salary is 90000 euros.", "别记这个：我的工资是90000元。"])
def test_a_turn_that_is_off_the_record_stays_out_of_the_summary_and_the_prompt(memory, said):
    prompts = []
    messages = talk(GOAL, "Fine.", said, "So 90000 a year.", "We ship the parcels by rail.", "Fine.", *LATER)
    summary = with_model(memory, messages, lambda prompt: prompts.append(prompt) or "").summary
    assert [("90000" in text, "rail" in text) for text in (summary, *prompts)] == [(False, True)] * 2


@pytest.mark.parametrize(
    ("ending", "step"),
    [
        (talk("Build the pump driver."), "pump"),
        (talk("Build the pump driver.", "For which board?"), "pump"),
        ([user("Build the pump driver."), CALL, RESULT], "pump"),
        (talk("Build the pump driver.", "Starting on it."), "pump"),
        (talk("Build the pump driver.", "It is built. Next I'll wire the relay board."), "relay"),
        (talk("把水泵驱动写了。", "写好了。下一步是接继电器。"), "继电器"),
        (talk("Build the pump driver.", "Done."), None),
        (talk("Build the pump driver.", "Built. Anything else?", "thanks"), None),
        (talk("把水泵驱动写了。", "写好了。"), None),
    ],
)
def test_only_the_last_exchange_gives_a_next_step(memory, ending, step):
    found = memory.compact("s", [*talk(GOAL, "The next step is to read the design."), *ending]).next_step
    assert step in found if step else found is None


@pytest.mark.parametrize("template", ["# Role\nAct as a reviewer.", "/review the branch", "Be a strict judge. " * 40])
def test_a_prompt_template_is_not_the_goal(memory, template):
    assert memory.compact("s", talk(template, "Reviewed.", *LATER)).goal is None


def test_later_words_come_first_and_code_tables_and_quotations_are_gaps(memory):
    reply = "It looks like clock skew.\n```\nntpdate pool\n```\n| host | drift |\n|---|---|\n> pasted advice\nCheck it."
    messages = talk(GOAL, reply, "No, the clocks agree.", "The disk was full, and is now cleared.", *LATER)
    summary = memory.compact("s", messages).summary
    assert summary.index("disk was full") < summary.index("clocks agree") < summary.index("skew. …")
    assert not any(word in summary for word in ("ntpdate", "drift", "pasted"))


def test_a_model_writes_the_summary_but_invents_nothing(memory):
    prompts = []
    reply = {
        "goal": {"text": "Migrate the billing service.", "turns": [1]},
        "decisions": [{"text": "Use Postgres for its JSON support.", "turns": [3]}],
        "facts": [{"text": "The cluster has 96 nodes.", "turns": [1]}, {"text": "Billing service", "turns": [99]}, 7],
    }

    def model(prompt):
        prompts.append(prompt)
        return f"Here it is:\n```json\n{json.dumps(reply)}\n```"

    messages = talk(GOAL, "Fine.", ENGLISH, "Fine.", *LATER)
    done = with_model(memory, messages, model)
    assert (done.goal, done.decisions) == ("Migrate the billing service.", ["Use Postgres for its JSON support."])
    assert "96 nodes" not in done.summary
    assert "leaves out 3" in done.flushed.degraded[-1]
    assert "Use Postgres for its JSON support." in again(memory, done).summary
    with_model(memory, messages, model, "another")
    assert prompts[0] == prompts[1]


@pytest.mark.parametrize("reply", [None, "You have hit your limit.", "[]", '{"error": 1}', '{"facts": ["x"]}'])
def test_when_the_model_fails_the_summary_quotes_the_conversation(memory, reply):
    def model(prompt):
        if reply is None:
            raise ModelError("it is down")
        return reply

    done = with_model(memory, talk(GOAL, "Fine.", ENGLISH, "Fine.", *LATER), model)
    assert ENGLISH in done.summary
    assert "without the language model" in done.flushed.degraded[-1]
