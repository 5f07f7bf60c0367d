"""The three-way merge of one note."""

import random
from itertools import count

import pytest

from memsvc.store.workspace.merge_driver import merge_files

TABLE = "|Who|Cup|\n|-|-|\n"
MARK = "<!-- openclaw-memory-promotion:1 -->\n"


def merged(*versions):
    data, conflicts = merge_files([text.encode() for text in versions])
    return data.decode(), conflicts


@pytest.mark.parametrize(
    ("base", "one", "other", "expected"),
    [
        ("- a\n- b\n", "- a\n", "- a\n- b\n- c", "- a\n- c\n"),
        ("- a\n- bay 12\n", "- a\n- bay 31\n", "- a\n- bay 12\n- c\n", "- a\n- bay 31\n- c\n"),
        ("- a\n- b\n", "- a\n- c\n", "- a\n", "- a\n- c\n"),
        ("- a\n", "- a\n- b\n", "- a\n- b\n- c\n", "- a\n- b\n- c\n"),
        ("- ok\n- a\n- ok\n", "- a\n- ok\n", "- ok\n- a\n", "- a\n"),
        ("- a\n- b\n- c\n", "- c\n- a\n- b\n", "- a\n- b\n", "- a\n- b\n"),
        ("1. a\n2. b\n3. c\n", "1. b\n2. c\n", "1. a\n2. b\n", "1. b\n"),
        ("## A\n- a\n", "## A\n- a\n\n## B\n- b\n", "## A\n- a\n- c\n", "## A\n- a\n- c\n\n## B\n- b\n"),
        ("## A\n- a\n", "## B\n- a\n", "## A\n- a\n- c\n", "## B\n- a\n- c\n"),
        ("## A\n- a\n", "## B\n- b\n", "## A\n- a\n- c\n", {"## B\n- b\n\n## A\n- c\n", "## A\n- c\n\n## B\n- b\n"}),
        ("## A\n- a\n## B\n- b\n", "## A\n- a\n", "## A\n- a\n## B\n- b\n- c\n", "## A\n- a\n## B\n- c\n"),
        ("## A\n- bay 12\n## B\n", "## A\n## B\n- bay 12\n", "## A\n- bay 31\n## B\n", "## A\n## B\n- bay 31\n"),
        ("## H\n- a\n## H\n- b\n", "## H\n- b\n", "## H\n- a\n## H\n- b\n- c\n", "## H\n- b\n- c\n"),
        ("- a\n", "- a\n\n**Bo**\n- b\n", "- a\n- c\n", "- a\n- c\n\n**Bo**\n- b\n"),
        ("- A\n  - a\n", "- A\n", "- A\n  - a\n  - c\n", "- A\n  - c\n"),
        ("", "# D\n\n## 14:00\n\n- b\n", "# D\n\n## 9:05\n\n- a\n", "# D\n\n## 9:05\n\n- a\n\n## 14:00\n\n- b\n"),
        ("one\ntwo\n", "one\n", "one\ntwo\nthree\n", "one\nthree\n"),
        (f"{TABLE}|A|a|\n", TABLE, f"{TABLE}|A|a|\n|B|b|\n", f"{TABLE}|B|b|\n"),
        (f"{TABLE}|A|a|\n", "", f"{TABLE}|A|a|\n|B|b|\n", f"{TABLE}|B|b|\n"),
        (f"{TABLE}|A|a|\n", f"{TABLE}|A|a|\n\nText.\n", f"{TABLE}|A|a|\n|B|b|\n", f"{TABLE}|A|a|\n|B|b|\n\nText.\n"),
        ("- a\n", "", f"- a\n{MARK}- b\n", f"{MARK}- b\n"),
        ("---\na: 1\n---\n- a\n", "---\na: 2\n---\n- a\n", "---\na: 1\n---\n- b\n", "---\na: 2\n---\n- b\n"),
    ],
)
def test_changes_of_different_entries_all_hold(base, one, other, expected):
    for text, conflicts in (merged(base, one, other), merged(base, other, one)):
        assert text in (expected if isinstance(expected, set) else {expected})
        assert not conflicts


@pytest.mark.parametrize(
    ("base", "one", "other"),
    [
        ("- bay 12\n", "- bay 31\n", "- bay 47\n"),
        ("- Tea\n", "- Coffee\n", "- Water\n"),
        ("- 车停在十二号车位\n", "- 车停在三十一号车位\n", ""),
        ("- The van is in bay 12\n- a\n", "- a\n- The van is in bay 31\n", "- The van is in bay 47\n- a\n"),
        ("- Tea <!-- m:1a fact agent -->\n", "- Coffee <!-- m:1a fact agent -->\n", ""),
        ("- A\n  - a\n", "", "- A\n  - a\n  - b\n"),
        ("## A\n- a\n", "## B\n- a\n", "## C\n- a\n"),
        ("## A\n- a\n## B\n", "## A\n## B\n- a\n", "## A\n## B\n"),
        ("## A\n- a\n## B\n## C\n", "## A\n## B\n- a\n## C\n", "## A\n## B\n## C\n- a\n"),
        ("```\na\n\nb\n```\n", "```\nc\n\nb\n```\n", "```\na\n\nd\n```\n"),
        (f"{TABLE}|A|a|\n", f"{TABLE}|A|b|\n", f"{TABLE}|A|c|\n"),
    ],
)
def test_two_changes_of_one_entry_are_a_conflict_that_shows_both(base, one, other):
    for text, conflicts in (merged(base, one, other), merged(base, other, one)):
        assert conflicts == text.count("<<<<<<<") > 0
        assert {*one.splitlines(), *other.splitlines()} - {*base.splitlines()} <= {*text.splitlines()}


def test_a_change_of_encoding_holds_and_no_letter_is_lost():
    old = "- 房租是每月九百欧元，储物柜在二楼\n"
    base, added = old.encode("gbk"), f"{old}- 汽车是蓝色的\n"
    assert merge_files([base, added.encode("gbk"), old.encode("utf-16")], "gbk") == (added.encode("utf-16"), 0)
    assert merge_files([b"", base, "- 🚲\n".encode()], "gbk") == (f"{old}- 🚲\n".encode(), 0)
    assert merge_files([b"", b"- a\n", base]) == (b"- a\n" + base, 0)


@pytest.mark.parametrize(("line", "encoding"), [("- 迁移\n", "gbk"), ("- Καλημέρα κόσμε\n", "cp1253")])
def test_a_wrong_guess_gives_the_same_bytes_back_and_converts_nothing(line, encoding):
    old = line.encode(encoding)
    assert merge_files([old, b"- a\n" + old, old + b"- b\n"]) == (b"- a\n" + old + b"- b\n", 0)
    assert merge_files([old, b"- a\n", old + old]) == (b"- a\n" + old, 0)
    for other in ("utf-8", "utf-16"):
        with pytest.raises(ValueError, match="fallback_encoding"):
            merge_files([b"", old, "- 🚲\n".encode(other)])


# Each entry has words of its own, {0}, and a value, {1}.
SHAPES = {
    "list": "- a{0} b{0} c{0} {1}",
    "table": "| a{0} b{0} c{0} | {1} |",
    "prose": "A{0} b{0} 是 c{0}\nd{0} {1}.",
    "code": "```sh\n# a{0}\n\n- b{0} c{0} {1}\n```",
}


def section(title, entries):
    shape = title.split()[0]
    texts = [SHAPES[shape].format(*entry) for entry in entries.items()]
    body = ("\n" if shape in ("list", "table") else "\n\n").join(texts)
    lead = {"list": "", "table": f"\n{TABLE}"}.get(shape, "\n")
    return f"## {title}\n\n- The same everywhere\n{lead}{body}".strip()


def written(sections):
    return "\n\n".join(["# Memory", *(section(*one) for one in sections.items())]) + "\n"


def edited(base, rng, names, value):
    sections = {}
    for title, entries in base.items():
        pairs = [(key, value if rng.random() < 0.15 else old) for key, old in entries.items() if rng.random() > 0.2]
        for _ in range(rng.choice([0, 0, 1, 2])):
            pairs.insert(rng.randint(0, len(pairs)), (next(names), value))
        sections[title] = dict(pairs)
    if rng.random() < 0.5:
        sections[f"{rng.choice(list(SHAPES))} new"] = {next(names): value}
    return sections


def test_random_changes_on_both_sides_hold_in_place():
    clean = 0
    for seed in range(200):
        rng, names = random.Random(seed), count()
        titles = [f"{rng.choice(list(SHAPES))} {number}" for number in range(rng.randint(1, 3))]
        base = {title: {next(names): "old" for _ in range(rng.randint(0, 4))} for title in titles}
        sides = [edited(base, rng, names, value) for value in ("left", "right")]
        old, *new = map(written, (base, *sides))
        assert merged(old, new[0], old) == merged(old, old, new[0]) == merged(old, new[0], new[0]) == (new[0], 0), seed
        text, conflicts = merged(old, *new)
        clashes = doubts = 0
        for title in {**sides[0], **sides[1]}:
            was, left, right = (version.get(title, {}) for version in (base, *sides))
            found, shape = text.split(f"## {title}\n")[1].split("\n## ")[0], SHAPES[title.split()[0]]
            kept = {}
            for key in {**was, **left, **right}:
                changes = {left.get(key), right.get(key)} - {was.get(key)} or {"old"}
                clashes += len(changes) > 1
                doubts += changes == {None} and key not in left and key not in right
                for value in ("old", "left", "right"):
                    assert text.count(shape.format(key, value)) == found.count(shape.format(key, value)), seed
                    assert found.count(shape.format(key, value)) == (value in changes), seed
                    kept |= {key: value} if value in changes else {}
            order = sorted(kept, key=lambda key: found.index(shape.format(key, kept[key])))
            if not conflicts:
                assert f"## {title}\n{found}".strip() == section(title, {key: kept[key] for key in order}), seed
                for side in (left, right):
                    assert [key for key in order if key in side] == [key for key in side if key in kept], seed
        # Two new entries in the place of one that both have deleted may be two corrections of it.
        assert clashes <= conflicts <= clashes + doubts, seed
        clean += not conflicts
    assert clean > 100
