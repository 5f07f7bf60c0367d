"""A seeded workspace with lines that repeat across days, paragraphs, labels, tables, code and several languages."""

from dataclasses import dataclass
from itertools import product

from memsvc.store.workspace.layout import is_journal

DAYS = ("2026-03-02", "2026-03-03", "2026-03-09")
# The same on every day, and in two people's files.
REPEATED = ("- Paid the cleaner 40 euros.", "- Heartbeat: all services are up", "- 晚饭后吃了降压药。")
SENTENCES = (
    "The boiler was serviced by {}.",
    "Der Schlüssel liegt bei {}.",
    "L’atelier de {} ferme à midi.",
    "Запасной ключ хранит {}.",
    "I write C++ for {}.",
)
# Each {s} is a sentence and each {n} a name, and no name is used twice.
SHAPES = (
    "- {s}\n- {s}",
    "- {s} {s}",
    "{s} {s}\n{s}",
    "> {s}\n> {s} {s}",
    "**Dentist:** {n}\n**Landlord:** {n}\n**Neighbour:** {n}",
    "For the move:\n- {s}\n- [ ] Phone {n}",
    "- Family\n  - {s}\n  - {s}",
    "| Host | Owner |\n|---|---|\n| anvil | {n} |\n| forge | {n} |",
    "```\nssh {n} -p 22\nssh {n} -p 23\n```",
    "- 花园归{n}管，钥匙在{n}那里，周三{n}来上课。",
    "- 鍵は{n}が持っている。会議は{n}と行う。",
    "- The van is with {n}; the trailer is with {n}",
)


@dataclass
class MixedNotes:
    paths: list[str]  # of the files that were written by hand
    names: list[str]  # Each stands in a clause, line or row of its own, and otherwise only in copies of that.


def mixed_notes(memory, rng):
    """Fills an empty workspace. Some notes have a turn behind them, and one has a promoted copy."""
    unused = ["".join(letters) for letters in product(["Zu"], "bdfgklmn", "aeiou", "prstv", ["ko"])]
    rng.shuffle(unused)
    names = []

    def name():
        names.append(unused.pop())
        return names[-1]

    def filled(shape):
        while "{s}" in shape:
            shape = shape.replace("{s}", rng.choice(SENTENCES).format("{n}"), 1)
        while "{n}" in shape:
            shape = shape.replace("{n}", name(), 1)
        return shape

    def sections(count):
        return "".join(f"\n## Topic {n}\n\n{filled(shape)}\n" for n, shape in enumerate(rng.sample(SHAPES, count)))

    repeats = "\n## Routine\n\n" + "\n".join([*REPEATED, REPEATED[1]]) + "\n"
    files = {f"memory/{day}.md": f"# {day}\n{repeats}{sections(3)}" for day in DAYS}
    files |= {f"memory/people/{who}.md": f"{REPEATED[0]}\n{sections(1)}" for who in ("Ines", "Otto")}
    files["MEMORY.md"] = f"# Memory\n{sections(4)}"
    for path, text in files.items():
        (memory.workspace / path).parent.mkdir(parents=True, exist_ok=True)
        (memory.workspace / path).write_bytes(text.encode())
    saved = []
    for day in DAYS:
        said = [
            ("user", filled("Remember that the spare key is with {n}. Is {n} coming on Friday?")),
            ("assistant", filled("{s} {s}")),
            ("user", "Paid the cleaner 40 euros."),
            ("assistant", filled("花园归{n}管，周三{n}来上课。")),
        ]
        turns = [{"role": role, "content": text, "time": f"{day}T10:0{n}:00"} for n, (role, text) in enumerate(said)]
        saved += memory.flush(f"talk {day}", turns).saved
    memory.owner.promote(rng.choice(saved).id)
    return MixedNotes(list(files), names)


def all_entries(memory):
    """Every entry and turn in the index, as the reader locates it."""
    store = memory._store
    store.sync()
    notes = (file.relative_to(memory.workspace).as_posix() for file in sorted(memory.workspace.rglob("*.md")))
    located = (found for path in [*notes, *store.journal.paths()] for found in store.reader.in_file(path))
    return [found for found in located if found.entry.id]  # The place of a forgotten request has none.


def written_lines(memory, found):
    """An entry's lines as they stand in its file, or a turn's text."""
    if is_journal(found.path):
        return found.entry.snippet.encode()
    lines = (memory.workspace / found.path).read_bytes().split(b"\n")
    return b"\n".join(lines[found.entry.start_line - 1 : found.entry.end_line])
