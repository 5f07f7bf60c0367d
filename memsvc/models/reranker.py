"""Scores texts against a question with the cross-encoder that suits their language."""

import re
import threading
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from memsvc.errors import MemsvcError, ModelError
from memsvc.text.encoding import without_surrogates

if TYPE_CHECKING:
    from memsvc.models.local.bert import OnnxCrossEncoder


ENGLISH_MODEL = "cross-encoder/ms-marco-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"

_WORD = re.compile(r"[^\W\d_]+")
# Paths, addresses and identifiers are in no language.
_CODE = re.compile(r"[/\\_@=]|\w\.\w")
_LAST_LATIN = "\u024f"

_ENGLISH = """
    the and of to is are were be been has have had does did not for with from that this it its at by on in or but
    what which who when where why how you your we our they their he she his her my will would should can about
"""
# Left out: words that are also usual in English notes, such as die, war, per, con, van, os and com.
_FOREIGN = """
    der das dem und ist sind nicht ein eine einen ich wir sie mit auf von zu zum zur im bei nach wie wo wer wann
    warum welche welcher welches wird wurde haben mein meine auch oder
    el la los las del una es que por para pero como donde cuando cual mi su se sus al muy tiene de en
    le les des du une est et sont dans pour avec sur pas je nous vous qui quel quelle quand au aux mon ce cette
    il di che della sono gli nel alla quale uma um em na dos foi meu minha onde qual
    het een niet zijn voor ik wat waar hoe mijn och att det jag inte og ikke er jeg hvor hvad
    nie jest jak gdzie bir ve bu nerede yang dan ini itu saya apa tidak
"""
_ENGLISH_WORDS = frozenset(_ENGLISH.split())
_FOREIGN_WORDS = frozenset(_FOREIGN.split())


class Reranker:
    """Scores texts against a query. It loads each model on first use and is safe across threads."""

    def __init__(self, english: str = ENGLISH_MODEL, multilingual: str = MULTILINGUAL_MODEL) -> None:
        self._english = english
        self._multilingual = multilingual
        # A lock each, so that one model's download does not hold up the other's searches.
        self._loading = {english: threading.Lock(), multilingual: threading.Lock()}
        self._encoders: dict[str, OnnxCrossEncoder] = {}

    def model_for(self, query: str, texts: Sequence[str]) -> str:
        """One model scores all the texts, since the logits of two cannot be compared."""
        return self._english if all(map(looks_english, (query, *texts))) else self._multilingual

    def scores(self, query: str, texts: Sequence[str]) -> NDArray[np.float32]:
        """A raw logit for each text. Higher is more relevant."""
        if not texts:
            return np.empty(0, np.float32)
        name = self.model_for(query, texts)
        try:
            return self._loaded(name).scores(without_surrogates(query), [without_surrogates(text) for text in texts])
        except MemsvcError:
            raise
        except Exception as error:  # Tokenizers and ONNX Runtime have no narrower base class.
            raise ModelError(
                f"Cannot run the reranker {name}: {error}. Check its files and the free memory, or search without it."
            ) from error

    def _loaded(self, name: str) -> "OnnxCrossEncoder":
        with self._loading[name]:
            if name not in self._encoders:
                from memsvc.models.local.bert import OnnxCrossEncoder

                self._encoders[name] = OnnxCrossEncoder(name)
            return self._encoders[name]


def looks_english(text: str) -> bool:
    """True unless its letters or common words show another language. Bare keywords in Latin letters show none."""
    prose = " ".join(chunk for chunk in unicodedata.normalize("NFC", text).split() if not _is_code(chunk))
    english = foreign = 0
    for position, word in enumerate(_WORD.findall(prose)):
        if _is_other_script(word):
            return False
        # A capital marks a name (José, Los Angeles) or an abbreviation (MIT), except at the start.
        if word.islower() or (position == 0 and word.istitle()):
            english += word.lower() in _ENGLISH_WORDS
            foreign += word.lower() in _FOREIGN_WORDS or (word.islower() and not word.isascii() and len(word) > 2)
    return foreign <= english


def _is_code(chunk: str) -> bool:
    return chunk.isascii() and bool(_CODE.search(chunk))


def _is_other_script(word: str) -> bool:
    scripts = [unicodedata.name(letter, "").partition(" ")[0] for letter in word if letter > _LAST_LATIN]
    others = [script for script in scripts if script not in ("LATIN", "MODIFIER", "INFORMATION")]
    return others not in ([], ["GREEK"])  # One Greek letter is a symbol, as in μs.
