"""What note-taking apps add to Markdown: plugins' data, tags, and a note's status."""

import re
from collections.abc import Iterator

from memsvc.store.workspace.blocks import fenced_ranges, front_matter
from memsvc.text.encoding import composed

DEPRECATED = 1  # the importance of every entry of a deprecated note
TAGS_KEY = re.compile(r"tags?:", re.IGNORECASE)
# Blocks that a plugin draws or runs, by their language.
_PLUGIN_BLOCK = re.compile(
    r"compressed-json|excalidraw|tldraw|hand\w+-ink|canvas|dataview(?:js)?|datacore\w*|query|tasks|base|button"
    r"|meta-bind[\w-]*|.*_TLDRAW_DATA_.*"
)
_PLUGIN_KEY = re.compile(r"[\w-]+-plugin|tldraw-file")
_PLUGIN_LINE = re.compile(r"%%\s*+(?:[\w-]+:[\w-]+|\{.*%%)?\s*|==⚠ +Switch to EXCALIDRAW.*")
_DRAWN_TEXT = re.compile(r'\s*+"text": ?".+",?\s*')
_STATUS = re.compile(
    r"""status:[\s"'\[]*(deprecated|superseded|obsolete|outdated|已?[废弃][弃用]|已?过时)"""
    r"""|(deprecated|superseded)(?:[-_]?by)?:[\s"']*+(?!(?:false|no|null)\b)[^\s\]]*\w""",
    re.IGNORECASE,
)
_TAG = re.compile(r"(?<!\S)#(?=[\d/-]*+[^\W\d])([\w/-]+)")


def without_plugin_data(lines: list[str]) -> list[str]:
    """The same number of lines. Prose in a `%%` comment stays, and so do the words in a drawing."""
    is_plugins_file = any(map(_PLUGIN_KEY.fullmatch, front_matter(lines)[0]))
    lists_its_text = any(line.endswith("# Text Elements") for line in lines)
    kept, code, in_comment, number = list(lines), dict(fenced_ranges(lines)), False, 0
    while number < len(lines):
        line, stop = lines[number], code.get(number, number + 1)
        if number in code:
            language = line.strip().lstrip("`~ ")
            is_data = (in_comment and language in ("", "json")) or (is_plugins_file and language == "json")
            if is_data or _PLUGIN_BLOCK.fullmatch(language):
                block = lines[number:stop]
                kept[number:stop] = [one if not lists_its_text and _DRAWN_TEXT.fullmatch(one) else "" for one in block]
                if is_plugins_file and lines[number - 1].startswith("#"):
                    kept[number - 1] = ""
        else:
            in_comment ^= (in_comment or line.startswith("%%")) and line.count("%%") == 1
            if _PLUGIN_LINE.fullmatch(line):
                kept[number] = ""
        number = stop
    return kept


def is_plugin_setting(line: str) -> bool:
    return bool(_PLUGIN_KEY.fullmatch(line.partition(":")[0]))


def deprecation(line: str) -> str | None:
    """The word with which a line of front matter says that its note no longer holds."""
    return (match[1] or match[2]).lower() if (match := _STATUS.match(line)) else None


def tag_term(tag: str, *, of_file: bool) -> str:
    """No term of a text starts with these marks."""
    return ("@@" if of_file else "@#") + composed(tag).casefold().strip("#/ ")


def tag_terms(context: str, body: str) -> Iterator[str]:
    """A list of tags is about its file, and a tag amid words about those. `a/b` is also `a`."""
    key = TAGS_KEY.match(body)
    own = re.findall(r"[\w/-]+", body[key.end() :]) if key else _TAG.findall(body)
    is_list = bool(own and (key or not _TAG.sub("", body).strip(", \n")))
    for tags, of_file in ((own, is_list), (_TAG.findall(context), False)):
        for parts in (tag[:100].split("/") for tag in tags):
            yield from (tag_term("/".join(parts[: n + 1]), of_file=of_file) for n in range(len(parts)))
