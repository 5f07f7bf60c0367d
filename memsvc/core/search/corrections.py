"""The owner's edits of the belief files, as search needs them. The model judges each one once."""

import base64
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import chain

import numpy as np

from memsvc.errors import ModelError
from memsvc.models.embedder import Vectors
from memsvc.store.index.embedding import Embedding, pieces
from memsvc.store.index.protocol import Text
from memsvc.store.workspace.claims import without_common_subject
from memsvc.store.workspace.edit_pairs import Edit, Line
from memsvc.store.workspace.edits import EditTrace
from memsvc.store.workspace.entries import Entry
from memsvc.text.terms import index_terms

_TEXTS_PER_SEARCH = 48  # After a large rewrite, the later searches judge the rest.


@dataclass(frozen=True)
class Correction:
    entry: str  # the id of the line that now stands in MEMORY.md or USER.md
    day: date  # when the edit was seen
    old_terms: frozenset[str]
    old_vector: Vectors | None = field(compare=False)  # of unit length; None until this model has judged the edit
    _edit: Edit = field(repr=False, compare=False)

    def outdates(self, entry: Entry) -> bool:
        """Whether this log line or turn repeats the old wording's claim."""
        return self._edit.outdates(entry)


class Corrections:
    def __init__(self, trace: EditTrace, embedding: Embedding) -> None:
        self._trace = trace
        self._embedding = embedding
        self._judging = threading.Lock()
        self._judged: list[Line] | None = None
        self._known: tuple[list[Edit] | None, list[Correction]] = (None, [])

    def current(self) -> list[Correction]:
        """Newest first. While the model is down, only the edits that words or an earlier verdict bear out."""
        if self._trace.notice() is not self._judged and self._embedding.loaded and not self._embedding.resting:
            with self._judging, suppress(ModelError):  # The search reports it.
                self._judge(self._trace.notice())
        known = self._known
        if (edits := self._trace.edits()) is not known[0]:
            self._known = known = edits, [self._correction(edit) for edit in edits]
        return known[1]

    def _correction(self, edit: Edit) -> Correction:
        terms = frozenset(index_terms(edit.old.body)[0])
        return Correction(edit.new.id, edit.day, terms, self._vector(edit.old), edit)

    def _vector(self, old: Line) -> Vectors | None:
        with suppress(ValueError):
            vector = np.frombuffer(base64.b64decode(old.vector), "<f2").astype(np.float32)
            fits = not self._embedding.loaded or vector.shape == self._embedding.scale.typical.shape
            if old.model == self._embedding.name and fits and vector.any():
                return _unit(vector)
        return None

    def _judge(self, lines: list[Line]) -> None:
        bodies = {line.key: line.body for line in lines}
        olds: list[Line] = []
        texts: dict[str, None] = {}
        for old in sorted((line for line in lines if line.candidates), key=lambda line: -line.removed):
            is_judged = old.similarities.keys() == old.candidates.keys() and self._vector(old) is not None
            if not is_judged and len(texts) < _TEXTS_PER_SEARCH:
                olds.append(old)
                texts |= dict.fromkeys([*_pieces(old), *chain.from_iterable(_compared(old, bodies))])
        if not olds:
            self._judged = lines
            return
        vectors = dict(zip(texts, self._embedding.passing(list(texts)), strict=True))
        self._trace.judge([self._with_verdict(old, bodies, vectors) for old in olds])

    def _with_verdict(self, old: Line, bodies: dict[str, str], vectors: dict[str, Vectors]) -> Line:
        cosines = np.array([vectors[one] @ vectors[other] for one, other in _compared(old, bodies)], np.float32)
        measured = self._embedding.scale.measure(cosines).tolist()
        vector = _unit(np.sum([vectors[piece] for piece in _pieces(old)], axis=0))
        return replace(
            old,
            model=self._embedding.name,
            similarities={key: round(value, 3) for key, value in zip(old.candidates, measured, strict=True)},
            vector=base64.b64encode(vector.astype("<f2").tobytes()).decode(),
        )


def _compared(old: Line, bodies: dict[str, str]) -> list[tuple[str, str]]:
    """Without the headings, which would make any two neighbours alike."""
    return [without_common_subject(old.body, bodies[key]) for key in old.candidates]


def _pieces(line: Line) -> list[str]:
    return pieces(Text(0, line.context, line.body))


def _unit(vector: Vectors) -> Vectors:
    unit: Vectors = vector / max(float(np.linalg.norm(vector)), 1e-12)
    return unit
