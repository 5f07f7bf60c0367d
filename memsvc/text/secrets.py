"""Finds strings that are shaped like credentials.

Every repeat is bounded, or possessive and tried once for each run of characters, so the time is linear.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

MASK = "[secret]"


@dataclass(frozen=True)
class Secret:
    kind: str  # private_key, api_key, jwt, bearer_token, url_password or assignment
    start: int
    end: int


# ASCII throughout, because Chinese puts no space between a word and a key.
_API_KEY = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        (?P<wordlike>(?:sk|pa)-[\w-]{20,}+)
      | [sr]k_(?:live|test)_\w{16,}+
      | (?:gh[pousr]|github_pat|hf|gsk|npm|whsec|dop_v1|shpat)_(?:[A-Za-z0-9]{22}_)?[A-Za-z0-9]{30,}+
      | (?:glpat-|GOCSPX-|ya29\.|xox[abeprs]-\d|xapp-\d|pypi-AgE)[\w-]{19,}+
      | (?:xai|pplx)-[A-Za-z0-9]{40,}+
      | AIza[\w-]{35,}+
      | (?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Za-z0-9])
      | LTAI[A-Za-z0-9]{12,}+
      | SG\.[\w-]{22}\.[\w-]{43,}+
      | \d{8,10}:AA[\w-]{33,}+
      | hooks\.slack\.com/services/[\w/]{30,}+
    )""",
    re.ASCII | re.VERBOSE,
)
_JWT = re.compile(r"(?:(?<![\w-])|(?<= KEY-----)|(?<= BLOCK-----))eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+", re.ASCII)
_BEARER = re.compile(r"\b(?:bearer|authorization:[ \t]{0,4}(?:basic|token))[ \t]++([\w.~+/-]{8,}+=*+)", re.A | re.I)
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,256}+:([^\s/]{1,256})@(?=[\w\[])")

_LINE_BREAK = r"(?:[\s>]|\\[nr])"  # Also in a quotation or a JSON string.
_PEM = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_LINE_BREAK}*+(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}+|[A-Za-z0-9+/=]{{16,}}+))++"
    rf"(?:(?:{_LINE_BREAK}|[A-Za-z0-9+/=]){{0,100}}+-----END [A-Z ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----)?"
)
# A long key is cut into passages, and most of them have lost its header.
_PEM_LINES = re.compile(
    rf"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{{64,76}}+(?:{_LINE_BREAK}{{1,12}}+[A-Za-z0-9+/=]{{16,76}}+(?![A-Za-z0-9+/]))++"
)
_PUBLIC_HEADER = re.compile(r" (?:CERTIFICATE|CERTIFICATE REQUEST|PUBLIC KEY|PUBLIC KEY BLOCK)-----")

_ASSIGNMENT = re.compile(
    r"""(?:
        (?P<password>pass(?:word|wd|phrase|code)|(?<=_)(?:pwd|pass)|密码|密碼|口令)
      | (?:api|access|secret|private|auth|signing|encryption|account)[ _-]?key|secret|token|密钥|密鑰|秘钥|令牌
    )
    (?:
        ["'`*]{0,2}[ \t]{0,4}(?P<sign>:=|=>|=(?!=)|:|：)(?:\*\*(?=[ ]))?
      | (?:[ ]for(?:[ ][\w.@-]{1,40}){1,4}?)?[ ](?:is[ ]now|is|was|(?:set|changed|reset)[ ]to)(?::|(?=[ ]))
      | [ ]?(?:是|为|為|[改设][为成])[:：]?
    )[ \t]{0,4}""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
_VALUE = re.compile(r"""["“「]([^"”」\n]{1,512}+)["”」]|'([^'\n]{1,512}+)'|`([^`\n]{1,512}+)`|((?:(?!["'`])[!-~])++)""")
_PLACEHOLDER = re.compile(
    r"\$[A-Z_]+[A-Z0-9_]*$|\$[a-z_]+$|\$[{(]|\{|<|%\w+%|%[s(]|\[[A-Za-z ]+\]|[*x.…•]+$|\w{0,8}[-_](?:\.\.\.|…|x+$)"
    r"|(?i:your|my)[-_ ]?(?i:api|key|token|secret|password)[A-Za-z_ -]*$"
    r"|(?i:none|null|nil|true|false|undefined|empty|redacted|required|optional|str|string|password|pass|secret)$"
)
# A path, an address, a variable's name, an error code, or code that fetches the value.
_REFERENCE = re.compile(
    r"(?:~|\.{1,2})/|/[a-z]+/|[A-Za-z]:\\|[a-z]+://|[A-Z]+(?:_[A-Z0-9]+)+$"
    r"|[A-Za-z_.]+[(\[]|[A-Za-z_]+(?:[./][A-Za-z_]+)+$|\d{4}-\d\d-\d\d"
)
_WORDS = re.compile(r"[A-Z]?[a-z]+(?:[-_ ][a-z]+)*|[A-Z]+|\d+-[a-z]+|1Password|(?:[A-Z][a-z]+)+")


def find_secrets(text: str) -> list[Secret]:
    """In order. Those that overlap are joined into one."""
    joined: list[Secret] = []
    for secret in sorted(_candidates(text), key=lambda secret: secret.start):
        if joined and secret.start < joined[-1].end:
            joined[-1] = Secret(joined[-1].kind, joined[-1].start, max(joined[-1].end, secret.end))
        else:
            joined.append(secret)
    return joined


def mask_secrets(text: str) -> str:
    kept, position = [], 0
    for secret in find_secrets(text):
        kept.append(text[position : secret.start])
        position = secret.end
    return MASK.join([*kept, text[position:]])


def _candidates(text: str) -> Iterator[Secret]:
    for match in _PEM.finditer(text):
        yield Secret("private_key", *match.span())
    for match in _PEM_LINES.finditer(text):
        is_public = _PUBLIC_HEADER.search(text, max(0, match.start() - 64), match.start())
        if not is_public and match[0] not in (match[0].lower(), match[0].upper()):  # Hashes have one case.
            yield Secret("private_key", *match.span())
    for match in _API_KEY.finditer(text):
        if not match["wordlike"] or _has_random_part(match[0]):
            yield Secret("api_key", *match.span())
    for match in _JWT.finditer(text):
        yield Secret("jwt", *match.span())
    for match in _BEARER.finditer(text):
        token = match[1].rstrip(".")
        if not (_is_stand_in(token) or _WORDS.fullmatch(token)):
            yield Secret("bearer_token", match.start(1), match.start(1) + len(token))
    for match in _URL_PASSWORD.finditer(text):
        if not _PLACEHOLDER.match(match[1]):
            yield Secret("url_password", *match.span(1))
    yield from _assignments(text)


def _assignments(text: str) -> Iterator[Secret]:
    scanned = 0
    for name in _ASSIGNMENT.finditer(text):
        # Names inside a value that was passed over, as in a URL's query, get a bounded look.
        limit = name.end() + 256 if name.end() < scanned else len(text)
        if not (match := _VALUE.match(text, name.end(), limit)):
            continue
        scanned = max(scanned, match.end())
        group = match.lastindex or 0
        is_quoted = group < _VALUE.groups
        value = match[group] if is_quoted else re.split(r"[&;,](?=\w{1,40}=)", match[group])[0].rstrip(".,;:)}")
        ends_line = text[match.end() : match.end() + 1] in ("", "\r", "\n") and value == match[group]
        if _is_secret_value(value, name, is_delimited=is_quoted or name["sign"] == "=", ends_line=ends_line):
            yield Secret("assignment", match.start(group), match.start(group) + len(value))


def _is_secret_value(value: str, name: re.Match[str], *, is_delimited: bool, ends_line: bool) -> bool:
    if len(value) < 4 or MASK in value or _is_stand_in(value):
        return False
    if name["password"]:
        # In prose a plain word describes the password ("is wrong"), where in a setting it is the password.
        is_setting = is_delimited or (bool(name["sign"]) and ends_line) or not name["password"].isascii()
        return is_setting or not _WORDS.fullmatch(value.rstrip("!?"))
    # "Token" and "secret" have everyday meanings, so their value must look the part.
    if len(value) < 8 or " " in value or not value.isascii() or value.isdigit():
        return False
    return not _WORDS.fullmatch(value.rstrip("!?")) or (is_delimited and len(value) >= 16 and "_" not in value)


def _is_stand_in(value: str) -> bool:
    return bool(_PLACEHOLDER.match(value[:256]) or _REFERENCE.match(value[:256]))


def _has_random_part(key: str) -> bool:
    """Tells a key from a name such as sk-learn-pipeline-version-2."""
    return any(len(part) >= 16 or not _is_plain(part) for part in re.split("[-_]", key))


def _is_plain(part: str) -> bool:
    return len(part) < 6 or part in (part.lower(), part.upper(), part.title())
