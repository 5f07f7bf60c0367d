"""How well each entry's day fits the days that a question names."""

import math

import numpy as np

from memsvc.index.catalog import Positions, Table
from memsvc.index.protocol import Floats
from memsvc.text.spans import Span

# People write about a day for some days after it, and plan it for a few days before.
_AFTER, _AFTER_DAYS = 0.7, 5
_BEFORE, _BEFORE_DAYS = 0.55, 3
# A timeless belief is neither about the day nor about another one.
_TIMELESS = 0.5
# However rare the day, a date stays a boost: it must not bury the only entry on the subject.
_MOST_SELECTIVE = 4.0


def date_fit(table: Table, spans: list[Span]) -> Floats:
    """From 0 up, for each entry. The fewer entries fit, the more a fit says."""
    days = table.days.astype(np.float32)
    of_day = np.zeros(len(days), np.float32)
    for span in spans:
        after, before = days - span.last.toordinal(), span.first.toordinal() - days
        near = np.where(
            after > 0, _AFTER * np.exp(-abs(after) / _AFTER_DAYS), _BEFORE * np.exp(-abs(before) / _BEFORE_DAYS)
        )
        of_day = np.maximum(of_day, np.where((after <= 0) & (before <= 0), np.float32(1), near))
    fit = of_day[table.day_rank]
    fit[table.mentioning] = np.maximum(fit[table.mentioning], np.sqrt(_mentioned_share(table, spans)))
    selectivity = min(math.log((len(table) + 2) / (float(fit.sum()) + 1)), _MOST_SELECTIVE)
    fit[table.day == 0] = _TIMELESS
    return fit * np.float32(max(selectivity, 0.7))


def entries_within(table: Table, spans: list[Span]) -> tuple[Positions, Positions]:
    """The entries of these days, and those of other days that speak of them."""
    is_within = np.zeros(len(table), bool)
    for span in spans:
        is_within |= (table.day >= span.first.toordinal()) & (table.day <= span.last.toordinal())
    speaking = table.mentioning[_mentioned_share(table, spans) == 1]
    return np.flatnonzero(is_within), speaking[~is_within[speaking]]


def _mentioned_share(table: Table, spans: list[Span]) -> Floats:
    first, last = table.mention_first[table.mentioning], table.mention_last[table.mentioning]
    shared = np.zeros(len(first), np.int32)
    for span in spans:
        shared = np.maximum(
            shared, np.minimum(last, span.last.toordinal()) - np.maximum(first, span.first.toordinal()) + 1
        )
    return (shared / (last - first + 1)).astype(np.float32)
