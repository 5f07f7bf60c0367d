import pytest
from fuzzing import examples
from hypothesis import given
from hypothesis import strategies as st
from support import WordEmbedder, Workspace

from memsvc import Memory
from memsvc.core.context.trimming import tokens_of
from memsvc.text.budget import count_tokens

LINES = [f"- Parser rule {n} covers widget{n} {'and more ' * n}to the end." for n in range(20)]
LINES += [f"- 解析器规则{n}涵盖{'很多内容' * n}结束。" for n in range(20)]
BUDGETS = st.integers(1, 80) | st.integers(1, 1500)
TEXTS = st.builds(str.__mul__, st.sampled_from(["The parser failed. ", "解析器坏了。", "ok "]), st.integers(1, 60))
ROUNDS = st.lists(st.tuples(TEXTS, st.integers(0, 3), TEXTS), min_size=1, max_size=6)


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("budgets") / "workspace")
    workspace.write("MEMORY.md", "\n".join(LINES))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        memory = Memory(workspace.root, embedder=WordEmbedder())
    with memory:
        memory.tasks.new("parser", steps=["Read the grammar", "修复解析器"])
        yield memory


def openai(ids, text):
    calls = [{"id": key, "type": "function", "function": {"name": "run", "arguments": text}} for key in ids]
    results = [{"role": "tool", "tool_call_id": key, "content": text} for key in ids]
    return [{"role": "assistant", "content": None, "tool_calls": calls}, *results]


def anthropic(ids, text):
    calls = [{"type": "tool_use", "id": key, "name": "run", "input": {"command": text}} for key in ids]
    results = [{"type": "tool_result", "tool_use_id": key, "content": text} for key in ids]
    return [{"role": "assistant", "content": calls}, {"role": "user", "content": results}]


def responses(ids, text):
    return [
        {"type": "reasoning", "id": f"r{ids[0]}", "summary": []},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]},
        *({"type": "function_call", "call_id": key, "name": "run", "arguments": "{}"} for key in ids),
        *({"type": "function_call_output", "call_id": key, "output": text} for key in ids),
    ]


def conversation(shape, rounds):
    """As groups that a provider takes only whole. It ends where the assistant is to speak."""
    groups = []
    for number, (asked, calls, answer) in enumerate(rounds):
        groups.append([{"role": "user", "content": asked}])
        groups += [shape([f"c{number}_{n}" for n in range(calls)], answer)] if calls else []
        groups.append([{"role": "assistant", "content": answer}])
    return [[message | {"id": f"{g}.{n}"} for n, message in enumerate(group)] for g, group in enumerate(groups[:-1])]


def assert_accepted(groups, kept):
    ids = [message["id"] for message in kept]
    assert ids == [message["id"] for group in groups if any(one["id"] in ids for one in group) for message in group]
    assert not kept or (kept[0]["role"] == "user" and kept[-1].get("role") != "assistant")


@given(BUDGETS, st.booleans())
def test_bootstrap_keeps_to_its_budget_and_cuts_between_entries(stocked, budget, plan_mode):
    block = stocked.bootstrap(max_tokens=budget, plan_mode=plan_mode)
    assert count_tokens(block.text) == block.tokens <= budget
    shown = [line for line in block.text.splitlines() if line.startswith(("- Parser rule", "- 解析器规则"))]
    assert set(shown) <= set(LINES)
    assert len(shown) + sum(one.count for one in block.omitted if one.section == "Beliefs") == len(LINES)


@given(BUDGETS, st.sampled_from([openai, anthropic, responses]), ROUNDS, st.sampled_from(["parser", "解析器规则"]))
def test_context_keeps_to_its_budget_and_to_what_providers_accept(stocked, budget, shape, rounds, query):
    groups = conversation(shape, rounds)
    built = stocked.context(query, messages=[one for group in groups for one in group], max_tokens=budget)
    assert count_tokens(built.text) + tokens_of(built.messages) == built.tokens <= budget
    assert_accepted(groups, built.messages)
    assert budget < 40 or built.messages[0]["id"] == "0.0"


@examples(30)
@given(BUDGETS, st.sampled_from([openai, anthropic, responses]), ROUNDS)
def test_compaction_keeps_to_its_budget_and_to_what_providers_accept(stocked, budget, shape, rounds):
    groups = conversation(shape, rounds)
    built = stocked.compact("s", [one for group in groups for one in group], max_tokens=budget)
    assert count_tokens(built.summary) + tokens_of(built.messages) == built.tokens <= budget
    assert_accepted(groups, built.messages)
