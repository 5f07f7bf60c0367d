"""Whether a statement that was made in a project holds only there."""

import re

from memsvc.text.phrases import without_speaker

_HERE = re.compile(
    r"\b(?:this|the) (?:repo(?:sitory)?|project|code ?base|service|app|package)\b|\bhere\b"
    r"|(?:这个?|本|当前)(?:项目|仓库|工程|代码库)",
    re.IGNORECASE,
)
_EVERYWHERE = re.compile(
    r"\b(?:all|any|every)(?: of)?(?: my| our)? (?:repo(?:sitor(?:y|ies))?|project)s?\b|\beverywhere\b"
    r"|(?:所有|任何|每个)的?(?:项目|仓库)",
    re.IGNORECASE,
)
_PERSON = re.compile(r"\b(?:I|me|my)\b|^(?:the )?user(?:'s)? |我(?!们)|^用户(?![表名数量端组])", re.IGNORECASE)


def scope_of(text: str, kind: str, project: str | None, everywhere: bool | None = None) -> str | None:
    """The project that a note keeps. Unless a model or the caller has said, it is that of all but personal notes."""
    if everywhere is None:
        is_personal = kind in ("preference", "fact") and _PERSON.search(without_speaker(text))
        everywhere = bool(_EVERYWHERE.search(text) or (is_personal and not _HERE.search(text)))
    return None if everywhere else project
