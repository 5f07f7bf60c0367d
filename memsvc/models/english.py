"""Guesses whether a text is English, from its letters and its commonest words."""

import re
import unicodedata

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


def looks_english(text: str) -> bool:
    """True unless there is evidence of another language. Bare keywords in Latin letters give none."""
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
