"""Input as Windows and other editors save it: the clean file's result, or a message that names the cause."""

import json
import subprocess
import sys
import unicodedata
from dataclasses import replace

import pytest
from notes import entries_of, paths_with

from memsvc import ConfigError
from memsvc.config import load_settings, user_config_path
from memsvc.core.evaluation import evaluate
from memsvc.core.transcripts.reading import read_transcript

FORMS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "unmarked utf-16": lambda text: text.encode("utf-16-be"),
    "gbk": lambda text: text.encode("gbk"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
}
# In JSON and TOML these would change a value or the syntax, so they are for Markdown alone.
MARKDOWN_FORMS = FORMS | {"non-breaking spaces": lambda text: text.replace(" ", "\xa0").encode()}
every_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
every_markdown_form = pytest.mark.parametrize("form", MARKDOWN_FORMS.values(), ids=MARKDOWN_FORMS)

NOTE = """---
type: finding
---
# March 2, 2026

- 数据库备份每天运行 <!-- m:k3f9 decision user -->
- [ ] Call the bank

| Who | Owns |
|---|---|
| Ines | billing |

```sh
make all
```
"""
TASK = {
    "PLAN.md": "# Move\n\n## Goal\n\n迁移订单数据库\n\n## Constraints\n\n- No downtime\n",
    "TODO.md": "- [x] 复制订单数据库的表\n- [ ] Copy the rows\n  - [-] Old ones\n  - [ ] New ones\n",
    "FINDINGS.md": "## Step 1\n\n- Two types\n  needed a cast\n",
    "DECISIONS.md": "## 2026-03-02 10:00 Tool\n\n- Use pgloader\n  - Reason: it is fast\n",
    "CHECKPOINTS.md": "- They match\n  - How: a diff\n  - Steps: 1\n",
}
SETTINGS = '# 我的设置\ntimezone = "Asia/Shanghai"\nnever_remember = [\n  "体检结果",\n]\n'
SAID = [{"role": "user", "content": "我们决定使用新的数据库"}, {"role": "assistant", "content": "Noted."}]


def json_lines(*rows):
    return "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in rows)


@every_markdown_form
def test_a_note(workspace, form):
    def read(content):
        entries = entries_of(workspace, content, "memory/a.md")
        return [
            replace(one, snippet=one.snippet.split(), body=one.body.split(), gap=one.gap.split()) for one in entries
        ]

    assert read(form(NOTE)) == read(NOTE)


@every_markdown_form
def test_a_task(workspace, memory, form):
    def worked_on(save):
        for file, text in TASK.items():
            workspace.write(f"tasks/move/{file}", save(text))
        before = memory.tasks.show("move")
        return before, memory.tasks.done("move", 4, finding="All there").steps

    assert worked_on(form) == worked_on(str.encode)


@every_markdown_form
def test_a_snapshot(workspace, memory, form):
    memory.snapshot(task="迁移订单数据库", next="Copy the rows", questions=["Which day?"])
    clean = memory.snapshot()
    workspace.write("state/snapshots/default.md", form(workspace.read("state/snapshots/default.md")))
    assert memory.snapshot() == clean


@every_form
def test_a_ledger_and_a_lock(workspace, memory, open_memory, form):
    memory.remember("The badge is red.", supersedes=memory.remember("The badge is teal.").id)
    memory.locks.acquire("send")
    memory.locks.finish("send")
    for path in ("state/ledger.jsonl", "state/locks/send.jsonl"):
        workspace.write(path, form(workspace.read(path)))
    memory.remember("The ferry leaves at ten.", supersedes=memory.remember("The ferry leaves at nine.").id)
    reopened = open_memory()
    assert paths_with(reopened, "teal") == paths_with(reopened, "nine") == set()
    assert reopened.locks.acquire("send").state == "done"


@pytest.fixture(params=["workspace", "user"])
def settings_file(request, workspace):
    user_config_path().parent.mkdir()
    return workspace.root / "memsvc.toml" if request.param == "workspace" else user_config_path()


@every_form
def test_settings(workspace, settings_file, form):
    settings_file.write_bytes(form(SETTINGS))
    settings = load_settings(workspace.root)
    assert (settings.timezone, settings.never_remember) == ("Asia/Shanghai", ("体检结果",))


def test_the_guessed_encoding_of_settings_is_named(workspace, settings_file, caplog):
    settings_file.write_bytes(SETTINGS.encode("gbk"))
    load_settings(workspace.root)
    assert f"{settings_file} was read as gb18030" in caplog.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("timezone = “UTC”", "curly quote"),
        ('timezone\xa0= "UTC"', "non-breaking space"),
        ('exclude = ["memory\\private"]', "backslash"),
    ],
)
def test_a_word_processors_settings_are_refused_with_the_cause(workspace, settings_file, line, cause):
    settings_file.write_bytes(line.encode())
    with pytest.raises(ConfigError) as refusal:
        load_settings(workspace.root)
    assert cause in str(refusal.value).replace(str(settings_file), "")


@every_form
def test_questions(workspace, memory, form):
    workspace.write("MEMORY.md", "- 数据库备份每天运行\n")
    row = {"query": "数据库备份", "evidence": [{"path": "MEMORY.md", "text": "每天运行"}]}
    scores = evaluate(memory, workspace.write("questions.jsonl", form(json_lines(row, row)))).overall
    assert (scores.answerable, scores.first_hit) == (2, 100)


@every_form
@pytest.mark.parametrize(
    "text", [json_lines(*SAID), json.dumps(SAID, ensure_ascii=False, indent=1)], ids=["jsonl", "json"]
)
def test_a_transcript(workspace, text, form):
    clean = read_transcript(workspace.write("t.json", text)).messages
    assert len(clean) == 2
    assert read_transcript(workspace.write("t.json", form(text))).messages == clean


@every_form
def test_a_hooks_stdin(workspace, form):
    event = json.dumps({"hook_event_name": "PreCompact", "messages": SAID}, ensure_ascii=False, indent=1) + "\n"
    command = [sys.executable, "-m", "memsvc", "hook", "--no-server", "--workspace", workspace.root]
    assert subprocess.run(command, input=form(event), capture_output=True, check=True).stderr == b""
    [job] = workspace.root.glob("state/spool/*.jsonl")
    assert json.loads(job.read_bytes())["messages"][0]["content"] == SAID[0]["content"]


@pytest.mark.parametrize(("stored", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_name_from_a_mac_is_known_by_either_spelling(workspace, memory, open_memory, stored, typed):
    on_disk, given = (unicodedata.normalize(form, "café") for form in (stored, typed))
    workspace.write(f"memory/{on_disk}/{on_disk}.md", "- otter\n")
    [hit] = memory.search("otter", paths=[f"memory/{given}"], min_score=0).results
    assert memory.get(hit.path).text == memory.get(f"memory/{given}/{given}.md").text == "- otter"
    workspace.write("memsvc.toml", f'exclude = ["memory/{given}"]')
    assert paths_with(open_memory(), "otter") == set()
