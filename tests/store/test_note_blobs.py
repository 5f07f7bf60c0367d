import base64
import json
import random
import re
import textwrap

import pytest
from notes import LOG, entries_of

from memsvc.store.workspace.entries import fingerprint
from memsvc.store.workspace.journal_entries import parse_journal
from memsvc.text.blobs import without_blobs


def data(size, seed=0):
    return random.Random(seed).randbytes(size)


def encoded(size, seed=0):
    return base64.b64encode(data(size, seed)).decode()


def image(seed=0):
    return f"![plan](data:image/png;base64,{encoded(900, seed)})"


BLOBS = {
    "data URI": f"data:image/png;base64,{encoded(40)}",
    "wrapped data URI": textwrap.fill(f"data:application/pdf;base64,{encoded(9001)}", 76),
    "SVG": "data:image/svg+xml," + "%3Cpath%20d='M0'/%3E" * 20,
    "base64": encoded(3000),
    "base64 for URLs": base64.urlsafe_b64encode(data(3000)).decode(),
    "wrapped base64": textwrap.fill(encoded(9001), 64),
    "indented base64": textwrap.fill(encoded(601), 76, subsequent_indent="    "),
    "base64 in JSON": "\\n".join(textwrap.wrap(encoded(601), 76)),
    "hex": data(400).hex(),
    "wrapped hex": textwrap.fill(data(4000).hex(), 60),
}


@pytest.mark.parametrize("blob", BLOBS.values(), ids=BLOBS)
@pytest.mark.parametrize("form", ["Before\n{}\nAfter", "Before\n```\n{}\n```\nAfter", '- Before "{}" After'])
def test_a_blob_becomes_a_placeholder_and_lines_keep_their_numbers(workspace, blob, form):
    entries = entries_of(workspace, form.format(blob))
    for shown in (" ".join(e.body for e in entries), " ".join(e.snippet for e in entries)):
        assert re.fullmatch(r"\W*Before\W+(image|data) \w{6}\W+After", shown)
    assert all(e.snippet.count("\n") == e.end_line - e.start_line for e in entries)
    assert entries[-1].end_line == form.format(blob).count("\n") + 1


@pytest.mark.parametrize(
    "text",
    [
        f"sha512 {data(64).hex()} and sha512-{encoded(64)}",
        "\n".join(data(32, seed).hex() for seed in range(8)),
        f"https://example.com/file?signature={encoded(300)}",
        "/".join(["src", "main", "Billing2", "invoice_lines"] * 12),
        "\n".join(f"services/billing/src/main/resources/templates/invoice_{n}_header" for n in range(9)),
        "-" * 300,
        "It starts with data:image/png;base64, as usual",
    ],
)
def test_hashes_urls_and_paths_stay(text):
    assert without_blobs(text) == text


def test_the_id_is_that_of_the_text_as_written(workspace):
    (entry,) = entries_of(workspace, f"- Garden {image()}", "MEMORY.md")
    assert entry.id == fingerprint(f"Garden {image()}", "", None)


def turn(key, text):
    fields = {"v": 1, "id": key, "time": "2026-03-02T10:00:00+00:00", "kind": "turn", "role": "user", "session": "s"}
    return json.dumps(fields | {"text": text, "source": "user"}) + "\n"


def test_a_turn_loses_its_blobs_too():
    (entry,) = parse_journal("journal/2026-03-02.jsonl", turn("t1", f"See {image()}")).entries
    assert re.fullmatch(r"See !\[plan\]\(\[image \w{6}\]\)", entry.snippet)
    assert entry.body == entry.snippet


def test_forgetting_by_id_takes_that_image_and_no_other(workspace, memory):
    first, _ = entries_of(workspace, f"- Garden {image(1)}\n- Garden {image(2)}\n")
    memory.forget(id=first.id)
    assert (workspace.root / LOG).read_text() == f"- Garden {image(2)}\n"


def test_forgetting_a_turn_takes_its_blob(workspace, memory):
    path = "journal/2026-03-02.jsonl"
    workspace.write(path, turn("t1", f"This is my passport scan.\n{textwrap.fill(encoded(900), 76)}"))
    memory.forget(id="t1")
    left = (workspace.root / path).read_text()
    assert "passport" not in left
    assert encoded(900)[76:152] not in left


def test_forgetting_by_text_reads_the_file_and_not_the_placeholder(workspace, memory):
    workspace.write(LOG, f"- Key {data(150).hex()}\n- Scan {encoded(300)}\n")
    assert not memory.forget(text="data").removed
    memory.forget(text=data(150).hex())
    assert (workspace.root / LOG).read_text() == f"- Scan {encoded(300)}\n"
