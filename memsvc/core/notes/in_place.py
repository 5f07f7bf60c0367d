"""A correction that takes an entry's place in its file, in the entry's own shape. These are pure functions."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from memsvc.errors import InputError
from memsvc.store.workspace.annotations import other_annotations, without_annotations
from memsvc.store.workspace.bullets import inline, without_comments
from memsvc.store.workspace.entries import Entry, cells_of, is_introduction
from memsvc.text.budget import sentences
from memsvc.text.dates import leading_date
from memsvc.text.terms import content_terms

_MARKER = r"(?:[-*+•●▪◦] +|\d{1,9}(?:[.)] +|、 *))(?:\[[ xX-]\] +)?"
_ITEM = re.compile(rf"\s*{_MARKER}")
_BOX = re.compile(r"\s*(?:[-*+] +|\d{1,9}[.)] +)?(\[[ xX-]\]) +")
_PREFIX = re.compile(rf"[\s>]*(?:#{{1,6}} +|{_MARKER})?")
_LABEL = re.compile(r"\*\*[^*\n]{1,60}(?:[:：]\*\*|\*\*[:：]) *")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_REPEATED = 0.8  # The share of a part's terms that show it to be kept.
_SHOWN_CHARS = 80


@dataclass(frozen=True)
class Corrected:
    lines: list[str]  # of the whole file
    entry: Entry  # the new one
    dropped: str  # the text that it has taken the place of


def correct(
    lines: list[str], old: Entry, text: str, annotation: str, parse: Callable[[list[str]], list[Entry]]
) -> Corrected:
    """Raises InputError if it is unclear what `text` replaces, or if it would change any other entry."""
    start, stop = old.start_line - 1, old.end_line
    written = [without_annotations(line) for line in lines[start:stop]]
    given = [line.rstrip() for line in without_comments(text).strip("\r\n").splitlines()]
    fences = sum(bool(_FENCE.match(line)) for line in lines[:start])
    first, last = 0, len(written)
    if is_row(old):
        new = [_row(written[0], old.heading.rpartition(" > ")[2], " ".join(given).strip())]
    elif _FENCE.match(written[0]) or fences % 2:
        new = _code(written, given, is_open=bool(fences % 2))
        # In the middle of a long block, a comment would become part of the code.
        annotation *= not fences % 2 or old.source == "owner"
    else:
        first, last = _corrected_part(written, given)
        new = _prose(written[first], given)
    kept = [other_annotations(line) if "<!-- m:" in line else line for line in lines[start:stop]]
    comments = other_annotations(lines[start + first]).removeprefix(written[first]).strip()
    new[0] = " ".join(filter(None, (new[0], comments, annotation)))
    after = [*lines[:start], *kept[:first], *new, *kept[last:], *lines[stop:]]
    entries = parse(after)
    entry = next((one for one in entries if one.start_line <= start + first + 1 <= one.end_line), None)
    shift = len(after) - len(lines)
    if entry is None or not _others_stay(parse(lines), entries, old, shift):
        raise InputError("text", "would change the meaning of the lines around that entry; reword it, or edit the file")
    return Corrected(after, entry, "" if is_row(old) or old.is_code else "\n".join(written[first:last]))


def is_made(lines: list[str], entry: Entry, text: str, parse: Callable[[list[str]], list[Entry]]) -> bool:
    """Whether `text` stands in the entry as `correct` puts it there, which may be as one item or one cell."""
    parts = cells_of(entry.snippet) if is_row(entry) else entry.snippet.split("\n")
    if text.strip() in (_ITEM.sub("", part, count=1).strip() for part in parts):
        return True
    with suppress(InputError):
        return correct(lines, entry, text, "", parse).entry.snippet == entry.snippet
    return False


def is_row(entry: Entry) -> bool:
    return "|" in entry.snippet and entry.heading.rpartition(" > ")[2].count("|") > 0 and "\n" not in entry.snippet


def other_facts_warning(dropped: str, correction: str) -> str:
    """A text may hold several facts, and a correction of one takes the others with it."""
    new = content_terms(correction)
    parts = [
        (part.strip(), len(terms & new) / len(terms))
        for line in dropped.split("\n")
        for part in sentences(_ITEM.sub("", line, count=1))
        if len(terms := content_terms(part)) >= 2
    ]
    corrected = max((part for part in parts if part[1] < 1), key=lambda part: part[1], default=None)
    others = [text for text, share in parts if corrected and text != corrected[0] and share < _REPEATED]
    return (
        f"that entry also said {others[0][:_SHOWN_CHARS]!r}, so save again whatever of it still holds" if others else ""
    )


def _corrected_part(written: list[str], given: list[str]) -> tuple[int, int]:
    """Of a list with items below it, one line of text replaces only the item that it shares most words with."""
    starts = [number for number, line in enumerate(written) if not number or _ITEM.match(line) or _FENCE.match(line)]
    if len(starts) == 1 or len(given) > 1:
        return 0, len(written)
    parts = list(zip(starts, [*starts[1:], len(written)], strict=True))
    new, terms = content_terms(given[0]), [content_terms(" ".join(written[first:last])) for first, last in parts]
    shares = [len(own & new) / max(len(own), 1) for own in terms]
    if len(parts) > 2 and sum(share < _REPEATED for share in shares[1:]) <= 1 and min(shares[1:]) > 0:
        return 0, len(written)  # It says the whole list again.
    # A correction may name the list's subject, which is not what it corrects.
    fit = [
        (len((own - (terms[0] if number else set())) & new), share)
        for number, (own, share) in enumerate(zip(terms, shares, strict=True))
    ]
    fit[0] = fit[0] if shares[0] < 1 else (0, 0)
    best = max(fit)
    if not best[0] or fit.count(best) > 1 or _FENCE.match(written[parts[fit.index(best)][0]]):
        problem = "has several items, and it is unclear which one this corrects; give them all, one on each line"
        raise InputError("supersedes", f"that entry {problem}")
    first, last = parts[fit.index(best)]
    return first, first + len("\n".join(written[first:last]).rstrip().split("\n"))


def _prose(old: str, given: list[str]) -> list[str]:
    """With the old line's bullet or number, and with its date and label unless the new text has its own."""
    prefix = _PREFIX.match(old)[0]  # type: ignore[index]  # It matches any text.
    is_item, rest = bool(_ITEM.search(prefix)), old[len(prefix) :]
    if not is_item:
        line = re.sub(r"^(\d+)([.)] )", r"\1\\\2", inline(" ".join(given)))
        return [f"{prefix}{line}{':' * (is_introduction(old) and not is_introduction(line))}"]
    if box := _BOX.match(given[0]):
        prefix = re.sub(r"(?:\[[ xX-]\] +)?$", f"{box[1]} ", prefix, count=1)
    text = given[0][marker.end() :] if (marker := box or _ITEM.match(given[0])) else given[0]
    if (day := leading_date(rest.replace("**", ""))) and not leading_date(text.replace("**", "")):
        prefix += f"{day.rstrip(':： ')}: "
    elif (
        (label := _LABEL.match(rest)) and not content_terms(label[0]) <= content_terms(text) and not _LABEL.match(text)
    ):
        prefix += label[0]
    margin = " " * len(_ITEM.match(old.replace(">", " "))[0].partition("[")[0])  # type: ignore[index]
    least = min((len(line) - len(line.lstrip()) for line in given[1:] if line), default=0)
    if any(map(_FENCE.match, given)) and not _FENCE.match(given[0]):
        return [prefix + inline(text), *(margin + line[least:] if line else "" for line in given[1:])]
    lines = [prefix + inline(text)]
    for line in filter(None, given[1:]):
        if item := _ITEM.match(line[least:]):
            lines.append(margin + item[0] + inline(line[least + item.end() :]))
        else:
            lines[-1] += f" {inline(line)}"
    return lines


def _code(written: list[str], given: list[str], *, is_open: bool) -> list[str]:
    """Between the old fences. Part of a long block has one of them, or none."""
    if len(given) > 2 and _FENCE.match(given[0]) and _FENCE.match(given[-1]):
        given = given[1:-1]
    if any(map(_FENCE.match, given)):
        raise InputError("text", "holds a code fence, which would end the block; give the code alone")
    is_closed = len(written) > (not is_open) and _FENCE.match(written[-1])
    return [*written[: not is_open], *given, *(written[-1:] if is_closed else [])]


def _row(old: str, header: str, text: str) -> str:
    """A sentence goes into the one cell that it can be about."""
    cells, labels = cells_of(old.rstrip().removesuffix("|")), cells_of(header.removesuffix("|"))
    if text.startswith("|"):
        if len(given := cells_of(text.removesuffix("|"))) != len(cells):
            raise InputError("text", f"has {len(given)} cells, and that row has {len(cells)}; give one for each column")
        return text if text.endswith("|") else f"{text} |"
    new, others = content_terms(text), range(1, len(cells))
    changed = [number for number in others if not content_terms(cells[number]) <= new]
    named = [number for number in changed if number < len(labels) and content_terms(labels[number]) & new]
    if len(chosen := list(others) if len(others) == 1 else changed if len(changed) == 1 else named) != 1:
        raise InputError("text", f"does not say which cell it corrects; give the whole row, such as {old[:200]!r}")
    parts = re.split(r"(?<!\\)\|", old)
    parts[chosen[0] + old.lstrip().startswith("|")] = " " + " ".join(text.replace("|", "\\|").split()) + " "
    return "|".join(parts)


def _others_stay(before: list[Entry], after: list[Entry], old: Entry, shift: int) -> bool:
    """A subject line passes its new words on to what stands under it, and nothing else may change."""

    def others(entries: list[Entry], shift: int) -> list[tuple[object, ...]]:
        outside = (one for one in entries if one.end_line < old.start_line or one.start_line > old.end_line + shift)
        return [(one.snippet, one.day, one.source, "" if is_subject else one.context) for one in outside]

    subject = old.body.partition("\n")[0][:_SHOWN_CHARS]
    is_subject = any(subject in one.context for one in before if one.start_line > old.end_line)
    is_part = old.snippet[:1].isspace() or (is_subject and _ITEM.match(old.snippet)) or old.is_code
    # The parts of a long item or block may be divided anew.
    return others(before, 0) == others(after, shift) or bool(
        is_part and _tails(before, old, 0) == _tails(after, old, shift)
    )


def _tails(entries: list[Entry], old: Entry, shift: int) -> set[tuple[str, object]]:
    return {(one.heading, one.day) for one in entries if one.end_line > old.end_line + shift}
