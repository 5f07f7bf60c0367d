"""What is embedded for a text."""

from memsvc.store.index.protocol import Text
from memsvc.store.workspace.entries import ENTRY_TOKENS
from memsvc.text.budget import count_tokens, cut_to_tokens, sentences, split_to_fit
from memsvc.text.secrets import mask_secrets

_CONTEXT_TOKENS = 48
_FRAGMENT_TOKENS = 5
_MOST_SENTENCES = 200
_MOST_LINES = 4


def pieces(text: Text) -> list[str]:
    """A line too long for one entry gets a vector for each sentence, since its start would drown out the rest."""
    # Masked before it is cut, since a cut could part a secret from the word that gives it away.
    context, body = mask_secrets(text.context), mask_secrets(text.body)
    context = cut_to_tokens(context[::-1], _CONTEXT_TOKENS)[::-1]  # The nearest headings say most.
    return list(dict.fromkeys(f"{context}\n{part}".strip() for part in _parts(body)))


def piece_bounds(body: str, piece: int) -> tuple[float, float]:
    """Where one of a text's pieces starts and stops, as shares of its length."""
    body = mask_secrets(body)
    parts = list(dict.fromkeys(part.rstrip() for part in _parts(body)))
    if not 0 <= piece < len(parts) > 1:
        return 0, 1
    start = body.find(parts[piece])
    return start / len(body), (start + len(parts[piece])) / len(body)


def _parts(body: str) -> list[str]:
    return [body] if count_tokens(body) <= ENTRY_TOKENS else _sentences(body)


def _sentences(body: str) -> list[str]:
    found = sentences(body)
    if len(found) > _MOST_SENTENCES or body.count("\n") > _MOST_LINES:  # A dump or a listing, not prose.
        return split_to_fit(body, ENTRY_TOKENS)
    joined = [""]
    for sentence in found:
        if count_tokens(joined[-1]) >= _FRAGMENT_TOKENS:
            joined.append("")
        joined[-1] += sentence
    return [part for sentence in joined for part in split_to_fit(sentence, ENTRY_TOKENS // 4)]
