"""What a query asks for."""

from dataclasses import dataclass

from memsvc.text.budget import cut_to_tokens
from memsvc.text.terms import identifiers, query_terms

_MOST_TERMS = 128
_EMBEDDED_TOKENS = 400


@dataclass(frozen=True)
class Question:
    text: str  # what is embedded
    terms: list[str]
    identifiers: list[str]


def analyse(query: str) -> Question:
    exact = identifiers(query)[:_MOST_TERMS]
    terms = list(dict.fromkeys([*exact, *query_terms(query)]))[:_MOST_TERMS]
    return Question(cut_to_tokens(query, _EMBEDDED_TOKENS), terms, exact)
