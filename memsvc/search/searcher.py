"""Runs a search: gathers what the pure ranking functions need from the index and the model."""

from memsvc.config import Settings
from memsvc.errors import ModelError
from memsvc.index.catalog import Catalog
from memsvc.index.indexer import Indexer
from memsvc.index.protocol import Index
from memsvc.index.vector_scan import VectorScan
from memsvc.models.embedder import Vectors
from memsvc.results import Hit, SearchResult
from memsvc.search.calibration import calibrated
from memsvc.search.question import Question, analyse
from memsvc.search.ranking import rank
from memsvc.search.request import Request
from memsvc.search.selection import select
from memsvc.search.signals import keyword_match, meaning_match


class Searcher:
    def __init__(self, settings: Settings, index: Index, indexer: Indexer) -> None:
        self._settings = settings
        self._index = index
        self._indexer = indexer
        self._catalog = Catalog()
        self._scan = VectorScan()

    def search(self, request: Request) -> SearchResult:
        self._indexer.catch_up()
        with self._indexer.turns.searching():
            question = analyse(request.query)
            degraded: list[str] = []
            try:
                vector = self._indexer.embedding.query(question.text)
            except ModelError as error:
                vector, degraded = None, [f"keyword search only: {error}"]
            hits = self._hits(request, question, vector)
        # An event may be late or lost, and a hit must never quote lines that are gone.
        if self._indexer.refresh(list({hit.path for hit in hits})):
            hits = self._hits(request, question, vector)
        return SearchResult(hits, degraded + self._indexer.backlog())

    def _hits(self, request: Request, question: Question, vector: Vectors | None) -> list[Hit]:
        with self._index.reading() as view:
            version = view.version()
            self._catalog.renew(view, version)
            table = self._catalog.table
            if not len(table):
                return []
            postings = {term: self._catalog.postings(view, term) for term in question.terms}
            keywords = keyword_match(postings, question.identifiers, table.slot_length)
            meanings = None
            if vector is not None and version.model == self._indexer.embedding.name:
                similar = self._scan.compare(view, version, vector)
                meanings = meaning_match(similar, vector, table) if similar else None
            allowed = request.filters.allowed(table)
            today = request.today.toordinal()
            ranking = rank(table, keywords, meanings, allowed, today, self._settings.half_life_days)
            return select(view, table, ranking, calibrated(ranking, table, keywords, meanings), request)
