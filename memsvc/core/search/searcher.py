"""Runs a search: gathers what the pure ranking functions need from the index and the models."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np

from memsvc.api.results import DateRange, Hit, Pointer, SearchResult
from memsvc.core.search.calibration import scores_of, topic_odds, worth_showing
from memsvc.core.search.candidates import Evidence
from memsvc.core.search.exchange_choices import exchange_choices, merged
from memsvc.core.search.exchange_ranking import rank_exchanges
from memsvc.core.search.hits import Choice
from memsvc.core.search.meaning import Meanings, standardised_cosines
from memsvc.core.search.projects import is_of_another, is_of_named
from memsvc.core.search.query import Query, SearchOptions, analyse
from memsvc.core.search.ranking import default_weights, rank, rerank_signal, reranked_texts
from memsvc.core.search.recap import recap
from memsvc.core.search.selection import LISTED, ranked_choices, select
from memsvc.errors import ModelError, StorageError
from memsvc.models.embedder import Vectors
from memsvc.models.reranker import Reranker
from memsvc.store.index.protocol import IndexUnwritableError
from memsvc.store.index.reader import Reading
from memsvc.store.index.vector_scan import VectorScan
from memsvc.store.store import Store
from memsvc.store.workspace.journal_entries import Role
from memsvc.store.workspace.project_names import ProjectNames, holds_in
from memsvc.text.privacy import without_private

_RERANKER = Reranker()  # One for all of a process's workspaces.
# A query whose vector is near one of these, in any language, asks for a recap: of its dates, or of the latest work.
_WHAT_HAPPENED = ("What did I do?", "What did we work on?", "What happened?")
_LEFT_OFF = (
    *("Where did we leave off?", "Where were we?", "What were we working on last time?"),
    *("What did we do in the last session?", "What have we been working on recently in this project?"),
    "Summarise our previous conversation",
)
_SAME_QUESTION = 0.95
_RECAP_TERMS = 10
_REHEARSED = "Which port did we choose for the server last week?"  # by `warm_up`


@dataclass(frozen=True)
class EmbeddedQuery:
    query: Query
    vector: Vectors | None


class Searcher:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._settings, self._reader, self._indexer = store.settings, store.reader, store.indexer
        self._scan = VectorScan()
        # Searches queue here and not at the index, where a writer would wait behind all of them at each look-up.
        self._ranking = threading.Lock()
        self.weights = default_weights()

    def search(self, query: str, count_recalls: bool, **arguments: Any) -> SearchResult:
        query = without_private(query)  # An embedder or a reranker may be hosted.
        found = self._found(options := SearchOptions.of(self._settings, query, **arguments))
        if count_recalls:
            self._store.recalls.count(query, found.results, options.today)
        scopes = ProjectNames(self._settings).scopes(options.project)
        hits = [replace(hit, elsewhere=not holds_in(hit.project, scopes)) for hit in found.results]
        more = [replace(one, elsewhere=not holds_in(one.project, scopes)) for one in found.more]
        return replace(found, results=hits, more=more)

    def unasked(self, prompt: str, project: str | None, limit: int, min_score: float | None) -> SearchResult:
        """What may be injected before a prompt."""
        options = SearchOptions((without_private(prompt),), self._settings.local().date(), limit, None, min_score)
        return self._found(replace(options, project=project, other_projects=False, is_unasked=True))

    def _found(self, options: SearchOptions) -> SearchResult:
        try:
            return self._current_result(options)
        except IndexUnwritableError as cause:
            # Nothing is kept, so the next search uses the real index as soon as it can.
            try:
                with self._store.with_temporary_index() as copy:
                    found = copy.indexer.recovering(lambda: Searcher(copy)._current_result(options))
            except (OSError, StorageError):
                raise cause from None
            return replace(found, degraded=[f"searched a temporary index: {cause}", *found.degraded])

    def warm_up(self) -> None:
        """Does what a first search would have to, since a hook cannot wait for that. It needs no model."""
        with self._ranking, self._reader.reading() as now:
            self._scan.load(now.view, now.version)
        options = SearchOptions((_REHEARSED,), self._settings.local(None).date())
        self._hits(options, [EmbeddedQuery(analyse(_REHEARSED, options.today), None)], None)

    def _current_result(self, options: SearchOptions) -> SearchResult:
        """Searches once more if the index was replaced meanwhile, or if a hit's file has changed unnoticed."""
        instance = self._indexer.instance()
        found = self._result(options)
        has_changed = self._indexer.refresh(
            list({hit.path for hit in found.results} | {one.path for one in found.more})
        )
        return self._result(options) if has_changed or self._indexer.instance() != instance else found

    def _result(self, options: SearchOptions) -> SearchResult:
        self._indexer.catch_up()
        degraded: list[str] = []
        logits = None
        with self._indexer.priority.searching():
            queries = self.queries(options, degraded)
            query = queries[0].query
            if options.rerank and not query.is_recap:
                try:
                    logits = self._judge(options, queries)
                except ModelError as error:
                    degraded.append(f"not reranked: {error}")
            hits, more, is_unsure = self._hits(options, queries, logits)
        dates = [DateRange(span.first.isoformat(), span.last.isoformat()) for span in query.spans]
        return SearchResult(hits, degraded + self._indexer.backlog(), dates, bool(hits) and is_unsure, more)

    def queries(self, options: SearchOptions, degraded: list[str]) -> list[EmbeddedQuery]:
        """The query, and then its rewordings."""
        parsed = [analyse(text, options.today, self._settings.date_order) for text in options.texts]
        try:
            return [self._embedded(query) for query in parsed]
        except ModelError as error:
            degraded.append(f"keyword search only: {error}")
            return [EmbeddedQuery(query, None) for query in parsed]

    @contextmanager
    def evidence(
        self, options: SearchOptions, queries: Sequence[EmbeddedQuery]
    ) -> Iterator[tuple[Reading, list[Evidence]]]:
        edits = self._store.trace.edits()
        with self._ranking, self._reader.reading() as now:
            allowed = options.filters.allowed(now.table)
            allowed[now.states.retired] = False
            if options.tool_traffic:
                allowed &= np.isin(now.table.role, (Role.CALL, Role.RESULT))
            if options.tags:
                allowed &= now.tagged(options.tags)
            if options.projects:
                allowed &= is_of_named(self._store, now, options.projects)
            elsewhere = is_of_another(self._store, now.table, options.project) if options.project else None
            if elsewhere is not None and not options.other_projects:
                allowed &= ~elsewhere
            placed = {(one.path, one.entry.id): at for at, one in now.with_ids({edit.new.id for edit in edits})}
            corrections = [(placed[key], edit) for edit in edits if (key := (edit.new.path, edit.new.id)) in placed]
            old_terms = [(int(now.table.slot[position]), edit.old_terms) for position, edit in corrections]
            notes, turns = allowed & ~now.table.in_journal, allowed & now.table.in_journal
            evidence = [
                Evidence(
                    query=one.query,
                    table=now.table,
                    postings=now.postings(one.query.terms, forgiving=True, also=old_terms),
                    meanings=None if one.vector is None else self._meanings(now, one.vector),
                    allowed=notes,
                    allowed_turns=turns,
                    corrections=corrections,
                    entries=now.entries,
                    history=now.history,
                    today=options.today.toordinal(),
                    half_life_days=self._settings.half_life_days,
                    elsewhere=elsewhere,
                )
                for one in queries
            ]
            yield now, evidence

    def _embedded(self, query: Query) -> EmbeddedQuery:
        embedding = self._indexer.embedding
        vector = embedding.query(query.text)
        if not (query.is_recap or query.identifiers or len(query.subject) > _RECAP_TERMS):
            usual = embedding.constant(_WHAT_HAPPENED if query.spans else _LEFT_OFF)
            query = replace(query, is_recap=bool(embedding.scale.measure(usual @ vector).max() >= _SAME_QUESTION))
        return EmbeddedQuery(query, vector)

    def _judge(self, options: SearchOptions, queries: Sequence[EmbeddedQuery]) -> dict[int, float]:
        with self.evidence(options, queries) as (_, evidence):
            texts = reranked_texts(rank(evidence, self.weights))
        # With the index released: the first call may download a model.
        logits = _RERANKER.scores(queries[0].query.text, list(texts.values()))
        return dict(zip(texts, logits.tolist(), strict=True))

    def _hits(
        self, options: SearchOptions, queries: Sequence[EmbeddedQuery], logits: dict[int, float] | None
    ) -> tuple[list[Hit], list[Pointer], bool]:
        """The hits, pointers to the next best, and whether the hits may well not answer."""
        with self.evidence(options, queries) as (now, evidence):
            own, exchanges = evidence[0], now.exchanges
            if own.query.is_recap and not options.tool_traffic:
                listed = recap(own, exchanges, wider := options.for_recap())
                hits, more = select(now, own, (one for one in listed if one.score >= (options.min_score or 0)), wider)
                if hits or own.query.spans:
                    return hits, more, False
            said = []
            if own.allowed_turns.any():
                units = exchanges if options.passages and not options.tool_traffic else exchanges.row_by_row()
                said = exchange_choices(rank_exchanges(evidence, units, self.weights), options, self.weights)
            choices = merged(own, self._notes(evidence, options, logits), said)
            leading = list(islice(choices, 3))
            is_unsure = sum(one.score for one in leading) < self.weights["cut_off"]["sure"]
            return *select(now, own, chain(leading, choices), options), is_unsure

    def _notes(
        self, evidence: list[Evidence], options: SearchOptions, logits: dict[int, float] | None
    ) -> Iterator[Choice]:
        if not (ranking := rank(evidence, self.weights)).signals:
            return iter(())
        topic = max(topic_odds(ranking.as_worded(one), self.weights) for one in evidence)
        if logits is not None:
            ranking = ranking.adding(rerank_signal(ranking, logits))
        order, chances = ranking.best(options.passages)
        scores = scores_of(ranking, order, chances, topic, self.weights)
        if options.min_score is None:
            is_kept = worth_showing(ranking, order, scores, self.weights) & (topic >= self.weights["cut_off"]["topic"])
        else:
            is_kept = scores >= options.min_score
        kept = ranked_choices(ranking, order[is_kept].tolist(), scores[is_kept], options)
        if options.min_score is not None or options.is_unasked or not is_kept.any():
            return kept
        rest = ranked_choices(ranking, order[~is_kept][:LISTED].tolist(), scores[~is_kept][:LISTED], options)
        return chain(kept, (replace(one, is_weak=True) for one in rest if one.coverage))

    def _meanings(self, now: Reading, vector: Vectors) -> Meanings | None:
        scale = self._indexer.embedding.scale
        if now.version.model != self._indexer.embedding.name:
            return None
        if not (similar := self._scan.compare(now.view, now.version, vector, scale.typical)):
            return None
        cosines = standardised_cosines(similar, vector, now.table)
        return Meanings(cosines, vector, similar.mean, scale, partial(self._scan.vectors_of, now.view))
