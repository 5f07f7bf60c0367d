"""The journal is searched by exchange: a request, its last reply, and the work between them."""

import random

import pytest
from support import WordEmbedder

from memsvc.store.workspace import journal
from memsvc.text.budget import count_tokens

SHOP, BLOG, NOW = "example.com/acme/shop", "example.com/acme/blog", "2026-03-05T09:00"


def said(role, text, time="2026-03-02T10:00"):
    return {"role": role, "content": text, "time": time}


def step(command, output="ok", time="2026-03-02T10:00"):
    return [said("tool_call", f"Bash: {command}", time), said("tool_result", output, time)]


def exchange(request, reply, *work, time="2026-03-02T10:00"):
    return [said("user", request, time), *work, said("assistant", reply, time)]


def texts(found):
    return [[entry.text for entry in hit.entries] for hit in found.results]


@pytest.mark.parametrize("seed", range(3))
def test_a_request_keeps_its_own_reply_across_files_days_and_other_conversations(memory, monkeypatch, seed):
    monkeypatch.setattr(journal, "_FILE_BYTES", 300)
    rng, talks, pairs = random.Random(seed), {"one": [], "other": []}, []
    for minute in range(60):
        time = f"2026-03-0{2 + minute // 30}T10:{minute:02}"
        talk = talks[session := rng.choice(list(talks))]
        if not talk or talk[-1]["content"].startswith("Found"):
            talk.append(said("user", f"Why does pump{minute} stall?", time))
        elif rng.random() < 0.5:
            talk += [said("assistant", f"Let me look at log{minute}.", time), *step(f"ls {minute}", time=time)]
        else:
            talk.append(said("assistant", f"Found lock{minute}.", time))
            pairs.append((session, [one["content"] for one in talk if one["role"] == "user"][-1], talk[-1]["content"]))
        memory.flush(session, talk)
    assert len(pairs) > 5
    for session, request, reply in pairs:
        hit = memory.search(request).results[0]
        assert (hit.snippet, hit.conversation) == (f"user: {request}\nassistant: {reply}", session)
        for entry in hit.entries:
            assert entry.id in memory.get(entry.path or hit.path, start=entry.start_line, lines=1).text


def test_work_leads_to_its_exchange_and_is_not_embedded(open_memory):
    memory = open_memory(embedder := WordEmbedder())
    work = [said("assistant", "Reading the glaze module."), *step("sed -i s/a/b/ src/kiln_timer.py", "E4471 stale")]
    memory.flush("s", [*exchange("Mend the clock", "It ticks again.", *work), *exchange("Paint it", "It is red.")])
    for query in ("glaze module", "kiln_timer.py", "E4471"):
        assert "It ticks again." in str(texts(memory.search(query))[:2])
    assert not [text for text in embedder.documents if any(word in text for word in ("glaze", "kiln_timer", "E4471"))]


def test_tool_traffic_is_a_hit_only_if_it_alone_answers_or_is_asked_for_and_is_never_injected(memory):
    work = step("pgrestore --jobs 4 orders.dump", "restored the orders backup")
    memory.flush("s", exchange("Restore the orders backup", "The orders backup is restored.", *work))
    assert [hit.heading for hit in memory.search("restore the orders backup").results] == ["10:00 user"]
    assert memory.search("pgrestore jobs").results[0].snippet == "Bash: pgrestore --jobs 4 orders.dump"
    asked = memory.search("orders", tool_traffic=True).results
    assert {hit.heading for hit in asked} == {"10:00 tool call", "10:00 tool result"}
    assert "pgrestore" not in memory.context("pgrestore jobs orders dump?", min_score=0).text


def test_the_best_hit_gets_its_room_first_and_is_cut_around_the_answer(memory):
    filler = [f"Shelf {number} was swept and washed." for number in range(200)]
    reply = " ".join([*filler[:150], "The thermocouple cracked.", "A new one is on order.", *filler[150:]])
    for number in range(4):
        memory.flush(f"s{number}", exchange(f"Look at kiln {number}. " + "It is urgent. " * 80, f"{number}. {reply}"))
    hits = memory.search("thermocouple cracked").results
    assert all("The thermocouple cracked. A new one is on order." in hit.snippet for hit in hits[:3])
    sizes = [count_tokens(hit.snippet) for hit in hits]
    assert (sizes[0] > sizes[1] > sizes[2], sum(sizes) <= 650) == (True, True)


def test_the_reader_sees_what_came_of_it_later(memory):
    first = exchange("Add a heron mascot to the banner", "The banner now has a heron mascot.")
    later = [*exchange("No, take that out again", "Removed."), *exchange("Fix the font", "Done.")]
    memory.flush("s", [*first, *later, *exchange("Scrap the heron for good", "Done."), *exchange("Commit", "Done.")])
    hit = memory.search("heron mascot banner").results[0]
    assert hit.snippet.endswith("user: No, take that out again\nassistant: Removed.")
    assert hit.followed_by == "user: Scrap the heron for good"


def test_a_longer_next_exchange_stays_outside_the_hit(memory):
    later = exchange("No, take that out again, since the client has never liked any kind of bird", "Removed.")
    memory.flush("s", [*exchange("Add a heron mascot to the banner", "The banner now has a heron mascot."), *later])
    hit = memory.search("heron mascot banner").results[0]
    assert ("Removed." in hit.snippet, hit.followed_by.endswith("assistant: Removed.")) == (False, True)


def test_a_forgotten_request_at_the_end_of_a_day_leaves_its_reply_to_no_other(memory):
    turns = [*exchange("Is the kiln hot?", "It is cold."), said("user", "Is Ottokar coming?")]
    memory.flush("s", [*turns, said("assistant", "Yes, at noon.", "2026-03-03T00:01")])
    memory.forget(text="Ottokar")
    assert texts(memory.search("kiln hot"))[0] == ["user: Is the kiln hot?", "assistant: It is cold."]


@pytest.fixture
def history(real_memory):
    for session, project, day, request, reply in (
        ("a", SHOP, "2026-02-01", "Set up billing", "Billing runs."),
        ("b", SHOP, "2026-03-04", "Add CSV export", "Added. Pagination is still to do."),
        ("c", BLOG, "2026-03-04", "Switch to yarn", "The blog uses yarn."),
    ):
        real_memory.flush(session, exchange(request, reply, *step("ls"), time=f"{day}T12:00")[::3], project=project)
    return real_memory


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("what did we do yesterday in this repo?", ["b"]),
        ("what did you learn yesterday?", ["b"]),
        ("昨天做了什么", ["b"]),
        ("what did we work on in February?", ["a"]),
        ("where did we leave off?", ["b", "a"]),
        ("what did we do last time?", ["b", "a"]),
        ("What were we working on?", ["b", "a"]),
        ("Wo waren wir stehen geblieben?", ["b", "a"]),
        ("我们上次做到哪里了？", ["b", "a"]),
    ],
)
def test_a_recap_gives_the_conversations_of_that_time_and_project(history, query, expected):
    hits = history.search(query, project=SHOP, now=NOW).results
    assert [(hit.conversation, len(hit.entries)) for hit in hits] == [(session, 2) for session in expected]


@pytest.mark.parametrize("query", ["where did we put the billing?", "what did we do about billing?"])
def test_a_question_with_a_subject_is_no_recap(history, query):
    assert history.search(query, project=SHOP, now=NOW).results[0].conversation == "a"


def test_a_prompt_gets_results_and_what_the_user_told_but_no_old_request(memory):
    done = exchange("Please retry the nightly export job", "The nightly export job now retries twice.", *step("make"))
    memory.flush("s", [*done, *exchange("My bicycle lock opens with the brass key", "Good to know.")], project=SHOP)
    text = memory.context("Make the nightly export job retry", project=SHOP).text
    assert ("retries twice" in text, "Please retry" in text, SHOP in text) == (True, False, False)
    assert "brass key" in memory.context("Which key opens my bicycle lock?", project=SHOP).text
    assert memory.context("nightly export", project=SHOP).text == ""


@pytest.mark.parametrize("note", ["The kitchen walls are white.", "The garden gate needs a new coat."])
def test_a_note_without_the_words_does_not_come_before_the_turn_that_has_them(real_memory, note):
    real_memory.remember(note)
    real_memory.flush("s", exchange("We had the hall painted green", "That sounds nice."))
    assert "hall painted green" in real_memory.search("hall painted green").results[0].snippet
