"""Whether a statement that was made in a project holds only there."""

import re

_EVERYWHERE = re.compile(
    r"(?<!not )\b(?:in|for|across|to|on) (?:all|any|every)(?: of)?(?: my)? (?:repo(?:sitor(?:y|ies))?|project)s?\b"
    r"(?! (?:of|in|under|that|with) )|(?<!not )\b(?:holds?|appl(?:y|ies)|remember(?: this)?) everywhere\b"
    r"|(?<!不是)(?:所有|任何|每个)的?(?:项目|仓库)",
    re.IGNORECASE,
)


def scope_of(text: str, project: str | None, everywhere: bool | None = None) -> str | None:
    """A note keeps its project, unless a model, the caller or its own words say that it holds everywhere."""
    if everywhere is None:
        everywhere = bool(_EVERYWHERE.search(text))
    return None if everywhere else project
