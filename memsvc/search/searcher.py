"""Runs a search: gathers what the pure ranking functions need from the index and the models."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from memsvc.config import Settings
from memsvc.errors import ModelError
from memsvc.index.indexer import Indexer
from memsvc.index.vector_scan import VectorScan
from memsvc.models.embedder import Vectors
from memsvc.models.reranker import Reranker
from memsvc.results.reading import DateRange, Hit, SearchResult
from memsvc.search.calibration import calibrated
from memsvc.search.meaning import Meanings, standardised_cosines
from memsvc.search.precedence import with_precedence
from memsvc.search.question import Question, analyse
from memsvc.search.ranking import Evidence, list_days, rank
from memsvc.search.reader import Reader, Reading
from memsvc.search.request import Request
from memsvc.search.reranking import passages, with_logits
from memsvc.search.selection import select
from memsvc.search.weights import Weights

_RERANKER = Reranker()  # One for all of a process's workspaces.


class Searcher:
    def __init__(self, settings: Settings, reader: Reader, indexer: Indexer) -> None:
        self._settings = settings
        self._reader = reader
        self._indexer = indexer
        self._scan = VectorScan()
        # Searches queue here and not at the index, where a writer would wait behind all of them at each look-up.
        self._ranking = threading.Semaphore(2)
        self.weights = Weights()

    def search(self, request: Request) -> SearchResult:
        self._indexer.catch_up()
        question = analyse(request.query, request.today, self._settings.date_order)
        degraded: list[str] = []
        vector, logits = None, None
        with self._indexer.turns.searching():
            try:
                vector = self._indexer.embedding.query(question.text)
            except ModelError as error:
                degraded.append(f"keyword search only: {error}")
            if request.rerank and not question.is_only_a_date:
                try:
                    logits = self._judge(request, question, vector)
                except ModelError as error:
                    degraded.append(f"not reranked: {error}")
            hits = self._hits(request, question, vector, logits)
            # An event may be late or lost, and a hit must never quote lines that are gone.
            if self._indexer.refresh(list({hit.path for hit in hits})):
                hits = self._hits(request, question, vector, logits)
            dates = [DateRange(span.first.isoformat(), span.last.isoformat()) for span in question.spans]
            return SearchResult(hits, degraded + self._indexer.backlog(), dates)

    def _judge(self, request: Request, question: Question, vector: Vectors | None) -> dict[int, float]:
        with self._evidence(request, question, vector) as (now, evidence):
            texts = passages(now.view, evidence.table, rank(evidence, self.weights)) if len(evidence.table) else {}
        # With the index released: the first call may download a model.
        return dict(zip(texts, _RERANKER.scores(question.text, list(texts.values())).tolist(), strict=True))

    def _hits(
        self, request: Request, question: Question, vector: Vectors | None, logits: dict[int, float] | None
    ) -> list[Hit]:
        with self._evidence(request, question, vector) as (now, evidence):
            table = evidence.table
            if not len(table):
                return []
            if question.is_only_a_date:
                listing = list_days(evidence)
                return select(now, listing, listing.total, request)
            ranking = rank(evidence, self.weights)
            if logits is not None:
                ranking = with_logits(ranking, table, logits, self.weights.rerank)
            ranking = with_precedence(ranking, evidence, self.weights)
            return select(now, ranking, calibrated(ranking, evidence), request)

    @contextmanager
    def _evidence(
        self, request: Request, question: Question, vector: Vectors | None
    ) -> Iterator[tuple[Reading, Evidence]]:
        with self._ranking, self._reader.reading() as now:
            allowed = request.filters.allowed(now.table)
            allowed[now.standing.retired] = False
            evidence = Evidence(
                question=question,
                table=now.table,
                keywords=now.keywords(question.terms),
                meanings=None if vector is None else self._meanings(now, vector),
                allowed=allowed,
                today=request.today.toordinal(),
                half_life_days=self._settings.half_life_days,
            )
            yield now, evidence

    def _meanings(self, now: Reading, vector: Vectors) -> Meanings | None:
        yardstick = self._indexer.embedding.yardstick
        if now.version.model != self._indexer.embedding.name:
            return None
        if not (similar := self._scan.compare(now.view, now.version, vector, yardstick.typical)):
            return None
        of_slot = standardised_cosines(similar, vector, now.table)
        return Meanings(of_slot, vector, similar.mean, yardstick, partial(self._scan.vectors_of, now.view))
