"""Runs a search: gathers what the pure ranking functions need from the index and the models."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from memsvc.config import Settings
from memsvc.errors import ModelError
from memsvc.index.indexer import Indexer
from memsvc.index.vector_scan import VectorScan
from memsvc.models.embedder import Vectors
from memsvc.models.reranker import Reranker
from memsvc.results.reading import DateRange, Hit, SearchResult
from memsvc.search.calibration import scores_of, topic_odds, worth_showing
from memsvc.search.candidates import Evidence
from memsvc.search.corrections import Correction, Corrections
from memsvc.search.digest import digest
from memsvc.search.meaning import Meanings, standardised_cosines
from memsvc.search.question import Question, analyse
from memsvc.search.ranking import default_weights, rank
from memsvc.search.reader import Reader, Reading
from memsvc.search.request import Request
from memsvc.search.reranking import rerank_signal, reranked_texts
from memsvc.search.selection import ranked_choices, select

_RERANKER = Reranker()  # One for all of a process's workspaces.
# In other languages than English and Chinese, the model tells that a query asks no more than this about its dates.
_WHAT_HAPPENED = ("What did I do?", "What did we work on?", "What happened?")
_SAME_QUESTION = 0.95


@dataclass(frozen=True)
class Wording:
    question: Question
    vector: Vectors | None


class Searcher:
    def __init__(self, settings: Settings, reader: Reader, indexer: Indexer, corrections: Corrections) -> None:
        self._settings = settings
        self._reader = reader
        self._indexer = indexer
        self._corrections = corrections
        self._scan = VectorScan()
        # Searches queue here and not at the index, where a writer would wait behind all of them at each look-up.
        self._ranking = threading.Semaphore(2)
        self.weights = default_weights()

    def search(self, request: Request) -> SearchResult:
        self._indexer.catch_up()
        degraded: list[str] = []
        logits = None
        with self._indexer.turns.searching():
            wordings = self.wordings(request, degraded)
            question = wordings[0].question
            if request.rerank and not question.is_only_a_date:
                try:
                    logits = self._judge(request, wordings)
                except ModelError as error:
                    degraded.append(f"not reranked: {error}")
            hits, is_unsure = self._hits(request, wordings, logits)
            # An event may be late or lost, and a hit must never quote lines that are gone.
            if self._indexer.refresh(list({hit.path for hit in hits})):
                hits, is_unsure = self._hits(request, wordings, logits)
            dates = [DateRange(span.first.isoformat(), span.last.isoformat()) for span in question.spans]
            return SearchResult(hits, degraded + self._indexer.backlog(), dates, bool(hits) and is_unsure)

    def wordings(self, request: Request, degraded: list[str]) -> list[Wording]:
        """The query, and then its rewordings."""
        questions = [analyse(text, request.today, self._settings.date_order) for text in request.wordings]
        try:
            return [self._embedded(question) for question in questions]
        except ModelError as error:
            degraded.append(f"keyword search only: {error}")
            return [Wording(question, None) for question in questions]

    @contextmanager
    def evidence(self, request: Request, wordings: Sequence[Wording]) -> Iterator[tuple[Reading, list[Evidence]]]:
        edits = self._corrections.current()
        with self._ranking, self._reader.reading() as now:
            allowed = request.filters.allowed(now.table)
            allowed[now.standing.retired] = False
            placed = now.beliefs_with_ids({edit.entry for edit in edits})
            corrections = [(placed[edit.entry], edit) for edit in edits if edit.entry in placed]
            old_terms = [(int(now.table.slot[position]), edit.old_terms) for position, edit in corrections]
            evidence = [
                Evidence(
                    question=wording.question,
                    table=now.table,
                    keywords=now.keywords(wording.question.terms, forgiving=True, also=old_terms),
                    meanings=None if wording.vector is None else self._meanings(now, wording.vector, corrections),
                    allowed=allowed,
                    corrections=corrections,
                    entries=now.entries,
                    origins=now.history.origins,
                    today=request.today.toordinal(),
                    half_life_days=self._settings.half_life_days,
                )
                for wording in wordings
            ]
            yield now, evidence

    def _embedded(self, question: Question) -> Wording:
        embedding = self._indexer.embedding
        vector = embedding.query(question.text)
        if question.has_foreign_date and not question.is_only_a_date:
            nearness = embedding.yardstick.measure(np.vecdot(embedding.passing(_WHAT_HAPPENED), vector)).max()
            question = replace(question, is_only_a_date=bool(nearness >= _SAME_QUESTION))
        return Wording(question, vector)

    def _judge(self, request: Request, wordings: Sequence[Wording]) -> dict[int, float]:
        with self.evidence(request, wordings) as (_, evidence):
            texts = reranked_texts(rank(evidence, self.weights))
        # With the index released: the first call may download a model.
        logits = _RERANKER.scores(wordings[0].question.text, list(texts.values()))
        return dict(zip(texts, logits.tolist(), strict=True))

    def _hits(
        self, request: Request, wordings: Sequence[Wording], logits: dict[int, float] | None
    ) -> tuple[list[Hit], bool]:
        """The hits, and whether the best of them may well not answer."""
        with self.evidence(request, wordings) as (now, evidence):
            if evidence[0].question.is_only_a_date:
                request = request.for_digest()
                listed = (one for one in digest(evidence[0], request) if one.score >= (request.min_score or 0))
                return select(now, evidence[0], listed, request), False
            ranking, cut_off = rank(evidence, self.weights), self.weights["cut_off"]
            if not ranking.signals:
                return [], False
            topic = max(topic_odds(ranking.as_worded(one), self.weights) for one in evidence)
            if logits is not None:
                ranking = ranking.adding(rerank_signal(ranking, logits))
            order, chances = ranking.best(request.passages)
            scores = scores_of(ranking, chances, topic, self.weights)
            if request.min_score is None:
                is_kept = worth_showing(ranking, order, scores, self.weights) & (topic >= cut_off["topic"])
            else:
                is_kept = scores >= request.min_score
            choices = ranked_choices(ranking, order[is_kept].tolist(), scores[is_kept], request)
            return select(now, evidence[0], choices, request), float(scores[:3].sum()) < cut_off["sure"]

    def _meanings(self, now: Reading, vector: Vectors, corrections: list[tuple[int, Correction]]) -> Meanings | None:
        yardstick = self._indexer.embedding.yardstick
        if now.version.model != self._indexer.embedding.name:
            return None
        if not (similar := self._scan.compare(now.view, now.version, vector, yardstick.typical)):
            return None
        cosines = standardised_cosines(similar, vector, now.table)
        meanings = Meanings(*cosines, vector, similar.mean, yardstick, partial(self._scan.vectors_of, now.view))
        old = [(position, edit.old_vector) for position, edit in corrections if edit.old_vector is not None]
        return meanings.also_by(now.table, old) if old else meanings
