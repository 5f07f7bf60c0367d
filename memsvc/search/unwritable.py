"""Searching a workspace whose index cannot be written."""

from contextlib import closing
from dataclasses import replace

from memsvc.errors import StorageError
from memsvc.index.choice import scratch_index
from memsvc.index.indexer import Indexer
from memsvc.models.embedder import Embedder
from memsvc.results.reading import SearchResult
from memsvc.search.corrections import Corrections
from memsvc.search.reader import Reader
from memsvc.search.request import Request
from memsvc.search.searcher import Searcher
from memsvc.workspace.files import Files


def search_a_copy(files: Files, embedder: Embedder, request: Request, cause: StorageError) -> SearchResult:
    """Nothing is kept, so the next search uses the real index as soon as it can."""
    settings = files.settings
    try:
        with scratch_index(settings) as index, closing(Indexer(settings, files.layout, index, embedder)) as indexer:
            searcher = Searcher(
                settings, Reader(index, files.ledger, files.trace), indexer, Corrections(files.trace, indexer.embedding)
            )
            found = indexer.mending(lambda: searcher.search(request))
    except (OSError, StorageError):
        raise cause from None
    return replace(found, degraded=[f"searched a temporary index: {cause}", *found.degraded])
