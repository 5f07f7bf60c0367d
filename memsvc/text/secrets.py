"""Finds strings that are shaped like credentials.

Every repeat is bounded, or possessive and tried once for each run of characters, so the time is linear.
Looking for a word is far quicker than trying a pattern at each character, so most are tried only where they can start.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import accumulate, islice

MASK = "[secret]"
_MARGIN = 16_000  # Characters read beyond a cut, to see the label or the rest of a secret that crosses it.
_MOST_STARTS = 50_000  # Beyond this many, a pattern is tried everywhere.
_MOST_DECODINGS = 16  # Each level doubles the backslashes, so a quotation mark this deep takes 65,536 characters.


@dataclass(frozen=True)
class Secret:
    kind: str  # private_key, api_key, jwt, bearer_token, url_password, password or assignment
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
      | memsvc_(?=[\w-]{0,42}[A-Z])(?=[\w-]{0,42}[a-z])[\w-]{43}(?![\w-])
      | LTAI[A-Za-z0-9]{12,}+
      | SG\.[\w-]{22}\.[\w-]{43,}+
      | \d{8,10}:AA[\w-]{33,}+
      | hooks\.slack\.com/services/[\w/]{30,}+
    )""",
    re.ASCII | re.VERBOSE,
)
# The detect-secrets plugins whose tokens need no label. Some of their patterns are quadratic, so each sees one word.
_VENDORS = "artifactory aws discord github_token gitlab_token mailchimp openai slack square_oauth stripe twilio"
_LONG_WORD = re.compile(r"(?<![\w.-])[\w.-]{20,1100}+", re.ASCII)
# Tables that turn the characters of a token, and those of base64, into "a" and all others into spaces.
_TOKEN_BYTES, _BASE64_BYTES = (
    bytes(ord("a" if bytes([code]).isalnum() or code in marks else " ") for code in range(256))
    for marks in (b"_.-", b"+/")
)
_LONG_RUN = re.compile(b"a" * 16 + b"a*")  # Every token is within one, but for these two.
_SPLIT_TOKENS = (":AA", "hooks.slack")
_HASH = re.compile(r"[\da-f.-]+")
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
    rf"(?<![A-Za-z0-9+/\\])[A-Za-z0-9+/]{{64,76}}+"
    rf"(?:{_LINE_BREAK}{{1,12}}+[A-Za-z0-9+/=]{{16,76}}+(?![A-Za-z0-9+/]))++"
)
_PUBLIC_HEADER = re.compile(r" (?:CERTIFICATE|CERTIFICATE REQUEST|PUBLIC KEY|PUBLIC KEY BLOCK)-----")

_ESCAPE = re.compile(r"""\\(u[0-9a-fA-F]{4}|[nrt"'/\\])""")
_UNESCAPED = dict(zip("nrt\"'/\\", "\n\r\t\"'/\\", strict=True))

_ASSIGNMENT = re.compile(
    r"""(?=[aeklmpst_.?&密口秘令-])(?:
        (?P<password>pass(?:word|wd|phrase|code)|pwd(?=["']?[ \t]{0,80}+[=:：])|(?<=_)(?:pass|pw)|密码|密碼|口令)
      | (?:api|access|secret|private|auth|signing|encryption|account|master|licen[sc]e)[ _-]?key
      | secret|token|密钥|密鑰|秘钥|令牌
      | (?P<vague>(?:[_.?&-]key|(?-i:(?<=[a-z])Key)|_auth|_salt|\b(?:pass|pw))(?=\w{0,40}+["']?[ \t]{0,80}+[=:：]))
    )
    (?P<suffix>(?:_[a-z0-9]{1,20}+){1,3}+|\d{1,2}+)?
    (?:
        (?:["'`*]{1,2}\]?)?[ \t]{0,80}+(?P<sign>:=|=>|[?]?=(?!=)|:|：|＝)(?:\*\*(?=[ ]))?
      | (?:[ ](?:for|of|on|to)(?:[ ][\w.@-]{1,40}){1,4}?)?
        [ ](?:is[ ]now|is|was|(?:set|changed|reset)[ ]to)(?::|(?=[ ]))
      | [ ]?(?:[就还都]?是|为|為|(?:已经?)?(?:修?改|设置?|重置|换)[为成])[:：]?
      | (?P<bare>[ ]?[(（>]|\**[ ]{1,80}+\||[ ]to(?=[ ])|(?=[ ])|(?<=[码碼令钥]))
    )[ \t]{0,80}+""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
# A value in quotation marks, or one without, which ends at an escape. The last group is the one without.
_QUOTED = (
    r"""["“「]((?![\s),;+])(?:[^"”」\n\\]|\\.){1,512}+)["”」]"""
    r"""|'((?![\s),;+])(?:[^'\n\\]|\\.|''){1,512}+)'|`([^`\n]{1,512}+)`"""
)
_UNQUOTED = r"""(?:(?!["'`]|\\++["'nrtu]|</)(?:\\++|[!-~]))"""
_VALUE = re.compile(rf"{_QUOTED}|({_UNQUOTED}++)")
_ARGUMENT = rf"(?:{_QUOTED}|((?![-|&;]){_UNQUOTED}{{1,256}}+))"
_OPTIONS = r"\b(?:[^\n|;&]|(?<=\\)\n|&(?!&)){0,400}?[ \t]"
_ACCOUNT = r"[\w.@\\-]{1,64}+"

# Where a password stands by the syntax of a command, each with the words that must occur for it to be tried.
_COMMANDS = [
    (cues.split(), pattern)
    for cues, pattern in {
        "curl": rf"""\bcurl{_OPTIONS}(?:-[a-zA-Z]{{0,4}}[uU]|--(?:proxy-)?user)[ =]?"""
        rf"""(?:"[^\s:"]{{0,64}}+:([^"\n]{{1,256}}+)"|'[^\s:']{{0,64}}+:([^'\n]{{1,256}}+)'"""
        rf"""|[^\s:'"]{{0,64}}+:{_ARGUMENT})""",
        "mysql mariadb 7z rar": rf"\b(?:mysql[a-z]{{0,8}}|mariadb|7za?|(?:un)?rar)(?=(?: \S{{1,64}}+)?\s{{1,16}}+-)"
        rf"{_OPTIONS}-p{_ARGUMENT}",
        "sshpass": rf"\bsshpass[ \t]{{1,8}}-p ?{_ARGUMENT}",
        "mongo mosquitto": r"\b(?:mongo(?:sh|dump|restore|export|import)?(?= -| mongodb)|mosquitto_[ps]ub)"
        rf"{_OPTIONS}-p (?![\d.]++:\d){_ARGUMENT}",
        "login": rf"\b(?:docker|podman|registry|oc|az) login{_OPTIONS}-p ?{_ARGUMENT}",
        "-cli": rf"\b(?:redis|valkey)-cli{_OPTIONS}(?:-a|--pass) {_ARGUMENT}",
        "sqlcmd zip ipmitool": rf"\b(?:sqlcmd|(?:un)?zip|ipmitool){_OPTIONS}-P ?{_ARGUMENT}",
        "ldap": rf"\bldap[a-z]{{3,8}}{_OPTIONS}-w {_ARGUMENT}",
        "smbclient": rf"\bsmbclient{_OPTIONS}-U ?{_ACCOUNT}%{_ARGUMENT}",
        "sqlplus": r"\bsqlplus (?:-\w{1,8} )?\w{1,64}+/([^\s@]{1,256}+)",
        "htpasswd": rf"\bhtpasswd -[a-zA-Z]{{0,3}}b[a-zA-Z]{{0,3}} \S{{1,256}}+ {_ACCOUNT} {_ARGUMENT}",
        "pass:": rf"-pass(?:in|out|word)? pass:{_ARGUMENT}",
        "sudo --password-stdin": rf"\becho (?:-n )?{_ARGUMENT} ?\| ?(?:sudo -S|[^\n|]{{0,200}}--password-stdin)",
        "chpasswd": rf"""\becho ["']?{_ACCOUNT}:([^\s"']{{1,256}}+)["']? ?\| ?(?:sudo )?chpasswd""",
        "identified": r"(?:(?i:\bidentified (?:with \w{1,40} )?by (?:password )?)(?=['\"])"
        rf"|IDENTIFIED BY (?!PASSWORD|RANDOM)){_ARGUMENT}",
        "password": rf"(?:(?i:\b(?:with|login|encrypted|(?:user|role) \S{{1,64}}+) password)|PASSWORD)"
        rf"(?: (?i:for) \S{{1,80}}+ =)?[ (]{{1,8}}+[NE]?(?=')(?:{_QUOTED})",
    }.items()
]
# The words with which a command can start, where that is not just its cue.
_COMMAND_STARTS = {
    "rar": "rar unrar",
    "zip": "zip unzip",
    "login": "docker podman registry oc az",
    "-cli": "redis-cli valkey-cli",
    "pass:": "-pass",
    **dict.fromkeys(("sudo", "--password-stdin", "chpasswd"), "echo"),
    "password": "with login encrypted user role password",
}
_LOGIN = re.compile(
    r"(?:(?P<named>(?:user(?:name)?|login|account) ?(?:/|and) ?pass(?:word)?|(?:[账帐][号户]|用户名)[/和与、]?密码)"
    r"|\b(?:log|sign)(?:ged|ed)?[ -]?in|credentials?|creds|account|[账帐][号户]|登[录陆](?:信息)?|凭[据证])"
    r"(?: (?:for|to|on)(?: [\w.@-]{1,40}){1,4}?)?\**"
    r"(?: (?:is|are|was|as|with):? |[:：]\**| ?[是为用][:：]?| (?=\S{1,64} /))"
    r"[ \t]{0,8}`?(?P<user>[\w.@-]{1,64}+)`?(?P<between> ?[/／] ?|:)",
    re.ASCII | re.IGNORECASE,
)
_KEY_REACH = len("encryption ")  # A match starts at its cue, or up to this far before "key".
_LABEL_CUES = ("pass", "pw", "key", "secret", "token", "_auth", "_salt", "密", "口令", "秘钥", "令牌")
_LOGIN_CUES = ("log", "sign", "cred", "account", "user", "账", "帐", "用户名", "登", "凭")

_PLACEHOLDER = re.compile(
    r"\$[A-Z_]+[A-Z0-9_]*$|\$[a-z_]+$|\$[{(]|\$env:|\{|<|%\w+%|%[s(]|\[[A-Za-z ]+\]|[*xX.…•]+$"
    r"|\w{0,8}[-_](?:\.\.\.|…|x+$)"
    r"|(?i:your|my)[-_ ]?(?i:api|key|token|secret|password)[A-Za-z_ -]*$"
    r"|(?i:none|null|nil|true|false|undefined|empty|redacted|required|optional|str|string|password|pass|secret)$"
)
# A path, an address, a variable's name, an error code, or code that fetches the value.
_REFERENCE = re.compile(
    r"(?:~|\.{1,2})/|/(?:[a-z]+|Users|Volumes)(?:/|$)|[A-Za-z]:\\|[a-z]+://|arn:|[A-Z]+(?:_[A-Z0-9]+)+$"
    r"|[A-Za-z_.]+[(\[]|[A-Za-z_]+(?:[./][A-Za-z_]+)+$|\d{4}-\d\d-\d\d|(?:process\.env|os\.environ|secrets|self)\."
)
_ALGORITHM = re.compile(
    r"(?:aes|a(?=\d{3})|rsa|sha|hmac|ec(?:dsa|dh)?|ed(?=25519|448)|x(?=25519)|curve|secp|[ehpr]s(?=256|384|512)"
    r"|p(?=-\d{3})|x?chacha|pbkdf|argon|[bs]crypt|blake|md(?=5)|sm(?=[234])|3?des|base(?=32|64)|utf|pkcs|x\.509"
    r"|\d{2,4}-?bits?|ml-kem)"
    r"(?:[-_/+#]|\d{1,4}+(?!\d)|25519|sum|[gc]cm|cbc|ctr|xts|ecb|siv|oaep|pss|poly|sha|hmac|id|[kr]1"
    r"|bits?|encoded|hashed|encrypted)*+",
    re.IGNORECASE,
)
_WORDS = re.compile(r"[A-Z]?[a-z]+(?:[-_ ][a-z]+)*|[A-Z]+|\d+-[a-z]+|1Password|(?:[A-Z][a-z]+)+")
# Keys that look something up, and settings that describe a secret without being it.
_LOOKUP = re.compile(
    r"(?:cache|primary|foreign|sort|partition|shard|routing|row|idempotency|dedupe?|lock|object|s3|storage|file|redis"
    r"|public|pub|publishable|site|host|session|issue|project|group|index|unique|message|item|query|lookup)$",
    re.IGNORECASE,
)
_DESCRIPTION = re.compile(
    r"_(?:ids?|name|file|path|dir|ur[il]|type|len|length|size|count|limit|ttl|prefix|env|arn|version|address|alg\w*)$",
    re.IGNORECASE,
)
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_FILE = re.compile(r"[\w./-]+\.[a-z]{2,4}")


def find_secrets(text: str) -> list[Secret]:
    """In order. Those that overlap are joined into one."""
    joined: list[Secret] = []
    for secret in sorted(_at_each_depth(text, _MOST_DECODINGS), key=lambda secret: secret.start):
        if joined and secret.start < joined[-1].end:
            joined[-1] = Secret(joined[-1].kind, joined[-1].start, max(joined[-1].end, secret.end))
        else:
            joined.append(secret)
    return joined


def mask_secrets(text: str, *, keep_lines: bool = False) -> str:
    """With `keep_lines`, a secret of several lines leaves a mask on each."""
    return _masked(text, 0, len(text), keep_lines)


def masked_slice(text: str, start: int, stop: int) -> str:
    """`text[start:stop]` less any part of a secret, without reading all of a huge text."""
    first = max(start - _MARGIN, 0)
    return _masked(text[first : stop + _MARGIN], start - first, stop - first, False)


def _masked(text: str, position: int, stop: int, keep_lines: bool) -> str:
    parts = []
    for secret in find_secrets(text):
        if secret.end > position and secret.start < stop:
            breaks = text.count("\n", secret.start, secret.end) if keep_lines else 0
            parts += [text[position : secret.start], MASK, f"\n{MASK}" * breaks]
            position = secret.end
    return "".join([*parts, text[position:stop]])


def _at_each_depth(text: str, decodings: int) -> Iterator[Secret]:
    """Looks in the text, and again with one level of JSON's escapes undone."""
    yield from _candidates(text)
    parts = _ESCAPE.split(text)
    if not (decodings and (escapes := parts[1::2])):
        return
    parts[1::2] = [_UNESCAPED.get(escape) or chr(int(escape[1:], 16)) for escape in escapes]
    if secrets := list(_at_each_depth("".join(parts), decodings - 1)):
        # Where each escape stands once decoded, and the characters lost before it.
        places, removed = list(accumulate(map(len, parts)))[:-1:2], [0, *accumulate(map(len, escapes))]
        for secret in secrets:
            yield Secret(secret.kind, *(at + removed[bisect_left(places, at)] for at in (secret.start, secret.end)))


def _candidates(text: str) -> Iterator[Secret]:
    data = text.encode("ascii", "replace")  # A byte for each character, which is quicker to search.
    lowered = data.lower().decode()

    def places(cues: Iterable[str]) -> Iterator[int]:
        for cue in cues:
            place, searched = -1, lowered if cue.isascii() else text
            while (place := searched.find(cue, place + 1)) >= 0:
                yield from range(max(place - _KEY_REACH, 0), place + 1) if cue == "key" else (place,)

    yield from _shapes(text, data)
    for match in _matches(_BEARER, text, places(("bearer", "authorization"))):
        token = match[1].rstrip(".")
        if not (_is_stand_in(token) or _WORDS.fullmatch(token)):
            yield Secret("bearer_token", match.start(1), match.start(1) + len(token))
    for match in _URL_PASSWORD.finditer(text):
        if not _PLACEHOLDER.match(match[1]):
            yield Secret("url_password", *match.span(1))
    for cues, pattern in _COMMANDS:
        if any(map(lowered.__contains__, cues)):
            starts = (start for cue in cues for start in _COMMAND_STARTS.get(cue, cue).split())
            yield from _arguments(_matches(re.compile(pattern, re.ASCII), text, places(starts)))
    yield from _assignments(text, _matches(_ASSIGNMENT, text, places(_LABEL_CUES)))
    yield from _logins(text, _matches(_LOGIN, text, places(_LOGIN_CUES)))


def _matches(pattern: re.Pattern[str], text: str, starts: Iterable[int]) -> Iterator[re.Match[str]]:
    """As `finditer`, given every place at which a match can start."""
    end, places = 0, sorted(islice(starts, _MOST_STARTS))
    if len(places) == _MOST_STARTS:
        yield from pattern.finditer(text)
        return
    for start in places:
        if start >= end and (match := pattern.match(text, start)):
            end = match.end()
            yield match


def _shapes(text: str, data: bytes) -> Iterator[Secret]:
    for match in _PEM.finditer(text):
        yield Secret("private_key", *match.span())
    for match in _PEM_LINES.finditer(text) if b"a" * 64 in data.translate(_BASE64_BYTES) else ():
        is_public = _PUBLIC_HEADER.search(text, max(0, match.start() - 64), match.start())
        if not is_public and match[0] not in (match[0].lower(), match[0].upper()):  # Hashes have one case.
            yield Secret("private_key", *match.span())
    if any(map(text.__contains__, _SPLIT_TOKENS)):
        yield from _tokens(text, 0, len(text))
        return
    for run in _LONG_RUN.finditer(data.translate(_TOKEN_BYTES)):
        if not _HASH.fullmatch(text, *run.span()):
            yield from _tokens(text, *run.span())


def _tokens(text: str, start: int, stop: int) -> Iterator[Secret]:
    known = set()
    for match in _API_KEY.finditer(text, start, stop):
        if not match["wordlike"] or _has_random_part(match[0]):
            known.add(match.start())
            yield Secret("api_key", *match.span())
    for match in _JWT.finditer(text, start, stop):
        known.add(match.start())
        yield Secret("jwt", *match.span())
    for match in _LONG_WORD.finditer(text, start, stop):
        word = match[0].rstrip(".")
        if match.start() in known or _HASH.fullmatch(word) or not _looks_random(word, 12):
            continue
        if any(pattern.match(word) for pattern in _vendor_patterns()):
            yield Secret("api_key", match.start(), match.start() + len(word))


@cache
def _vendor_patterns() -> list[re.Pattern[str]]:
    """Loaded at the first word that could be a token, since the import is slow. No token is verified online."""
    plugins = [import_module(f"detect_secrets.plugins.{name}") for name in _VENDORS.split()]
    detectors = [one for plugin in plugins for one in vars(plugin).values() if isinstance(one, type)]
    return [rule for one in detectors if isinstance(rules := vars(one).get("denylist"), list | tuple) for rule in rules]


def _arguments(matches: Iterable[re.Match[str]]) -> Iterator[Secret]:
    for match in matches:
        group = match.lastindex or 0
        value = match[group].rstrip(";") if match.end(group) == match.end() else match[group]
        if len(value) >= 3 and MASK not in value and not _PLACEHOLDER.match(value):
            yield Secret("password", match.start(group), match.start(group) + len(value))


def _logins(text: str, logins: Iterable[re.Match[str]]) -> Iterator[Secret]:
    """A user and a password as a pair, as in "the login is ada / …"."""
    for login in logins:
        if not (match := _VALUE.match(text, login.end(), login.end() + 256)):
            continue
        value, start = _value_of(match)
        if len(value) < 4 or MASK in value or _is_stand_in(value) or value[0] == "/" or _FILE.fullmatch(value):
            continue
        is_last = not re.match(r" \w", text[start + len(value) : start + len(value) + 2], re.ASCII)
        is_spaced = " " in login["between"]
        is_certain = login["named"] or (is_spaced and is_last and login["user"] in ("admin", "root"))
        is_likely = is_spaced and (_looks_like_password(value) or re.fullmatch(r"[a-z]+\d+[-_.][\w.-]+", value))
        if is_certain or is_likely or _looks_random(value, 6):
            yield Secret("password", start, start + len(value))


def _assignments(text: str, names: Iterable[re.Match[str]]) -> Iterator[Secret]:
    scanned = 0
    for name in names:
        # Names inside a value that was passed over, as in a URL's query, get a bounded look.
        limit = name.end() + 256 if name.end() < scanned else len(text)
        if not (match := _VALUE.match(text, name.end(), limit)):
            continue
        scanned = max(scanned, match.end())
        value, start = _value_of(match)
        if len(value) >= 4 and MASK not in value and not _is_stand_in(value) and _is_secret_value(value, name, match):
            yield Secret("assignment", start, start + len(value))


def _value_of(match: re.Match[str]) -> tuple[str, int]:
    """Without its quotation marks or the punctuation after it, and where it starts."""
    group = match.lastindex or 0
    if group < _VALUE.groups:
        return match[group], match.start(group)
    return re.split(r"[&;,](?=\w[\w ]{0,40}=)|;(?=[A-Z][a-z]+$)", match[group])[0].rstrip(".,;:)}"), match.start(group)


def _is_secret_value(value: str, name: re.Match[str], match: re.Match[str]) -> bool:
    text = name.string
    before = text[max(name.start() - 24, 0) : name.start()]
    is_delimited = match.lastindex != _VALUE.groups or name["sign"] == "="
    if name["suffix"] and _DESCRIPTION.search(name["suffix"]):
        return False
    if name["vague"]:
        is_variable = name["vague"].isupper() and len(value) >= 12 and value.isalpha() and value.islower()
        return not (_LOOKUP.search(before) or _FILE.fullmatch(value)) and (is_variable or _looks_random(value, 8))
    is_option = bool(re.search(r"(?<![\w-])--(?!no-|ask-)(?:\w+-)*$", before)) and value[0] != "-"
    if name["bare"] is not None or name["suffix"]:
        # Nothing says that a value follows, so it must look the part.
        if name["password"] and is_option and name["bare"] is not None:
            return value.lower() not in ("flag", "option", "argument", "switch", "with", "when", "instead", "from")
        if name["password"] and (name["suffix"] or not value.isdigit() or not name["password"].isascii()):
            return _looks_like_password(value) and not _FILE.fullmatch(value)
        return _looks_random(value, 8 if is_option or name["suffix"] else 20) and not _FILE.fullmatch(value)
    if name["password"]:
        # In prose a plain word describes the password ("is wrong"), where in a setting it is the password.
        ends_line = text[match.end() : match.end() + 1] in ("", "\r", "\n") and value == match[0]
        is_setting = is_delimited or (bool(name["sign"]) and ends_line) or not name["password"].isascii()
        return is_setting or not _WORDS.fullmatch(value.rstrip("!?"))
    # "Token" and "secret" have everyday meanings, so their value must look the part.
    if len(value) < 8 or " " in value or not value.isascii() or value.isdigit():
        return False
    return not _WORDS.fullmatch(value.rstrip("!?")) or (is_delimited and len(value) >= 16 and "_" not in value)


def _is_stand_in(value: str) -> bool:
    start = value[:256]
    return bool(_PLACEHOLDER.match(start) or _REFERENCE.match(start) or _ALGORITHM.fullmatch(start))


def _looks_like_password(value: str) -> bool:
    if len(value) < 6 or " " in value or not value.isascii():
        return False
    return (
        value.isdigit() or _looks_random(value, 6) or bool(re.search(r"[A-Za-z][-_@#!$%&*]\d{3}|\w[@#!$%&]\w", value))
    )


def _looks_random(value: str, least: int) -> bool:
    """Whether it has a run of `least` characters that mixes letters and digits, or a long one of jumbled case."""
    for part in re.findall(r"[A-Za-z0-9@#!$%&+]+", value[:1100]):
        if len(part) < least:
            continue
        if re.search(r"\d", part) and re.search("[A-Za-z]", part):
            return True
        if len(part) >= 16 and len(re.findall("[a-z][A-Z]{2}|[A-Z]{2}[a-z]", part)) >= 3:
            return True
    digits_in_words = len(re.findall(r"[A-Za-z]\d++(?=[A-Za-z])", value[:64])) if least <= 8 else 0
    return digits_in_words >= 3 or bool(_UUID.fullmatch(value))


def _has_random_part(key: str) -> bool:
    """Tells a key from a name such as sk-learn-pipeline-version-2."""
    return any(len(part) >= 16 or not _is_plain(part) for part in re.split("[-_]", key))


def _is_plain(part: str) -> bool:
    return len(part) < 6 or part in (part.lower(), part.upper(), part.title())
