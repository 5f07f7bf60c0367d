"""Finds secrets: a value that looks the part near a label such as "password", a vendor's token, or a card number.

The more plainly the text ties a value to its label, the less the value has to look the part.
Every repeat is bounded or possessive, and so is the look around each label, so the time is linear.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import accumulate
from typing import Literal

MASK = "[secret]"
_MARGIN = 16_000  # Characters read beyond a cut, to see the label or the rest of a secret that crosses it.
_MOST_DECODINGS = 16  # Each level doubles the backslashes, so a quotation mark this deep takes 65,536 characters.
_LONGEST_VALUE = 2048
_REACH, _NEAR_WORDS = 300, 10  # how far from its label a value may stand

# As in `password=x`, in "the password is x", and in "use x as the password".
_Tie = Literal["set", "said", "near"]


@dataclass(frozen=True)
class Secret:
    kind: str  # private_key, api_key, jwt, card, password or key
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
_LONG_RUN = re.compile(r"(?<![\w.:/-])[\w.:/-]{20,}+", re.ASCII)  # Every token is within one.
_LONG_WORD = re.compile(r"(?<![\w.-])[\w.-]{20,1100}+", re.ASCII)
_JWT = re.compile(r"(?:(?<![\w-])|(?<= KEY-----)|(?<= BLOCK-----))eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+", re.ASCII)
_CARD = re.compile(
    r"[2-6](?<![\w./#-].)(?<!\d .)\d{3}(?:\d{11,15}|(?:[ -]\d{4}){3}|[ -]\d{6}[ -]\d{5})(?![\w-]|\.\d)", re.A
)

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

# This and the link are matched against the text in lower case.
_LABEL = re.compile(
    r"""(?=[abcehklmpstw][aceinoprwuö]|[密口パ暗비п秘令账帐登凭.])(?:  # how each of them starts, for speed
        (?P<password>pass(?:wor[dt]|wd|phrase|code)|(?<![a-z])(?:pwd?|senha)|(?<=_)pass|kennwort|wachtwoord|lösenord
          |mot[ ]de[ ]passe|contraseña|hasło|пароль|密[码碼]|口令|パスワード|暗証番号|비밀번호)
      | (?P<key>(?:api|access|secret|private|auth|signing|encryption|account|master|licen[sc]e)[ _-]?key
          |(?<!\[)secret|token|bearer|authorization:[ ]?basic|[密秘][钥鑰]|令牌)
      | (?P<login>(?:log|sign)(?:ged|ed)?[ -]?in|credentials?|creds|account|[账帐][号户]|登[录陆]|凭[据证]
          |\.\w{1,20}+(?::\d{1,5})?(?=[ ]/[ ][\w.-]{1,64}+[ ]/[ ]))  # or a host, before a user and a password
      | (?P<vague>key|(?<=_)(?:auth|salt)|\bpass)(?=\w{0,40}+["']?[ \t]{0,80}+[=:：])
    )(?:(?<![a-z])|(?=(?(password)s?)(?![a-z])))""",
    re.ASCII | re.VERBOSE,
)
_LINK = re.compile(
    r"""(?P<suffix>(?:_[a-z0-9]{1,20}+){1,3}+|\d{1,2}+)?(?:["'`*]{1,2}\]?)?
    (?:
        (?:\??:[ ]?[\w\[\]<>|&?. ]{1,40}?(?=[ ]=[ ])|[ ]string|[,\s]{1,40}+["']?value["']?)?  # a type, or a pair
        [ \t]{0,80}+(?P<sign>:=|=>|[?]?=(?!=)|[:：＝])(?:\*\*(?=\s))?
      | (?P<verb>(?:[ ](?:for|of|on|to)(?:[ ][\w.@-]{1,40}){1,6}?)?
        (?:[ ](?:is[ ]now|is|was|(?:set|changed|reset)[ ]to|ist|lautet|est|es|é)(?::|(?=[ ]))|:(?=[ ]))
      | [ ]?(?:[就还都]?是|[为為は은는]|(?:已经?)?(?:修?改|设置?|重置|换)[为成])[:：]?)
      | [ ]?[(（>]|[ ]{1,80}+\||[ ]to(?=[ ])|(?=\s)|(?<![ -~])
    )[ \t]{0,80}+(?P<below>\r?\n(?:\s|```\w{0,9}\n|[-*>][ ]){0,40}+)?""",
    re.VERBOSE,
)
# A value in quotation marks, or one without, which ends at an escape. The last group is the one without.
_VALUE = re.compile(
    r"""["“「]((?![\s),;+])(?:[^"”」\n\\]|\\.){1,512}+)["”」]"""
    r"""|'((?![\s),;+])(?:[^'\n\\]|\\.|''){1,512}+)'|`([^`\n]{1,512}+)`"""
    r"""|((?:[!#-&(-;=-\[\]-_a-~]++|<(?!/)|\\++(?!["'nrtu]))++)"""
)
_WORD = re.compile(r"""[^\x00- "'`(),;<>|\[\]\\\x7f-\U0010ffff]++""")
# The end of a sentence or line, or the name of another setting.
_OUT_OF_REACH = re.compile(
    r"""[.!?;](?:\s|$)|[\n。！？；{}]|\\n|[,&]\s?["']?[\w-]{1,40}+["']?[=:]|\s[\w-]{1,40}+=|\[secret\]|<!--"""
)
_TO_NEXT_LINE = re.compile(
    r"[^\n.。?？:：<]{0,60}+(?:(?P<asks>[?？])[^\n]{0,80}+|[.。:：]?\**)"
    r"(?: <!--[^\n>]{0,200}+>)?\r?(?:\n\s{0,8}+|\Z)"
)
_LIST_ITEM = re.compile(r"[ \t]*+(?:[-*+]|\d++\.) .*+\n?")
_LAST_OF_LIST = re.compile(r"(?:(?:[^\n/／:：]{0,40}[:：] ?)?[^\n/／]{0,60}?[\w`]? ?[/／] ?){1,3}", re.ASCII)
_AS_LABEL = re.compile(r"""([!#-&*-_a-~]{6,128}+)["'`]? ?(?:(?:as|is|for|als|comme|como) (?:\w+ ){0,3}|作为|是|当)$""")

# What comes before a password by the syntax of a command.
_OPTIONS = r"\b(?:[^\n|;&]|(?<=\\)\n|&(?!&)){0,400}?[ \t]"
_COMMAND = re.compile(
    rf"""\b(?:(?:curl|smbclient){_OPTIONS}(?:-[a-zA-Z]{{0,4}}[uU]|--(?:proxy-)?user)[ =]?["']?[^\s:%'"]{{0,64}}+[:%]
      | (?:mysql[a-z]{{0,8}}|mariadb|7za?|unrar|rar)(?=(?:[ ]\S{{1,64}}+)?\s{{1,16}}+-){_OPTIONS}-p
      | (?:sshpass|mongo[a-z]{{0,7}}(?=[ ]-|[ ]mongodb)|mosquitto_[ps]ub|(?:docker|podman|registry|oc|az)[ ]login)
        {_OPTIONS}-p[ ]?+(?![\d.]++:\d)
      | (?:redis|valkey)-cli{_OPTIONS}(?:-a|--pass)[ ] | ldap[a-z]{{3,8}}{_OPTIONS}-w[ ]
      | (?:sqlcmd|unzip|zip|ipmitool){_OPTIONS}-P[ ]? | sqlplus[ ](?:-\w{{1,8}}[ ])?\w{{1,64}}+/
      | htpasswd[ ]-\w{{0,3}}b\w{{0,3}}[ ](?:\S{{1,256}}+[ ]){{2}} | pass(?<=-pass)\w{{0,4}}[ ]pass:
      | echo[ ](?:-n[ ])?(?:["']?\w{{1,64}}:)?(?=[^\n|]{{1,256}}+\|[^\n|]{{0,200}}(?:sudo[ ]-S|password-stdin|chpasswd))
      | (?i:identified[ ](?:with[ ]\w{{1,40}}[ ])?by[ ]|password(?:[ ]for[ ]\S{{1,80}}+[ ]=)?[ ]\(?[NE]?)(?='\w)
      | IDENTIFIED[ ]BY[ ](?!PASSWORD|RANDOM))""",
    re.ASCII | re.VERBOSE,
)
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,256}+:([^\s/]{1,256})@(?=[\w\[])")

_PLACEHOLDER = re.compile(
    r"\$[A-Z_]+[A-Z0-9_]*$|\$[a-z_]+$|\$[{(]|\$env:|\{|<|%\w+%|%[sd(]|\[[A-Za-z ]+\]|[*xX.…•]+$"
    r"|\w{0,8}[-_](?:\.\.\.|…|x+$)"
    r"|(?i:your|my)[-_ ]?(?i:api|key|token|secret|password)[A-Za-z_ -]*$"
    r"|(?i:none|null|nil|true|false|undefined|empty|redacted|required|optional|str|string|passw(?:or)?d|pass|secret)$"
)
# A path, an address, a variable's name, an error code, or code that fetches the value.
_REFERENCE = re.compile(
    r"(?:~|\.{1,2})/|/(?:[a-z]+|Users|Volumes)(?:/|$)|[A-Za-z]:\\|[a-z]+://|arn:|[A-Z]+(?:_[A-Z0-9]+)+$"
    r"|[A-Za-z_.]+[(\[]|\(?\w+(?:\.\w+)+\(|[A-Za-z_]+(?:[./][A-Za-z_]+)+$|\d{4}-\d\d-\d\d|(?:process\.env|os\.environ|secrets|self)\."
)
_ALGORITHM = re.compile(
    r"(?:aes|a(?=\d{3})|rsa|sha|hmac|ec(?:dsa|dh)?|ed(?=25519|448)|x(?=25519)|curve|secp|[ehpr]s(?=256|384|512)"
    r"|p(?=-\d{3})|x?chacha|pbkdf|argon|[bs]crypt|blake|md(?=5)|sm(?=[234])|3?des|base(?=32|64)|utf|pkcs|x\.509"
    r"|\d{2,4}-?bits?|ml-kem)"
    r"(?:[-_/+#]|\d{1,4}+(?!\d)|25519|sum|[gc]cm|cbc|ctr|xts|ecb|siv|oaep|pss|poly|sha|hmac|id|[kr]1"
    r"|bits?|encoded|hashed|encrypted)*+",
    re.IGNORECASE,
)
_WORDS = re.compile(r"[A-Z]?[a-z]+(?:[-_ ][a-z]+)*|[A-Z]+|\d+-[a-z]+|\d\d?-\d\d|1Password|(?:[A-Z][a-z]+)+")
# Keys that look something up, and settings that describe a secret without being it.
_LOOKUP = re.compile(
    r"(?:cache|primary|foreign|sort|partition|shard|routing|row|idempotency|dedupe?|lock|object|s3|storage|file|redis"
    r"|public|pub|publishable|site|host|session|issue|project|group|index|unique|message|item|query|lookup)[_.-]?$",
    re.IGNORECASE,
)
_DESCRIPTION = re.compile(
    r"_(?:ids?|name|file|path|dir|ur[il]|type|len|length|size|count|limit|ttl|prefix|env|arn|version|address|alg\w*)$",
    re.IGNORECASE,
)
_HASH = re.compile(r"t?[\da-f.-]+")  # or a turn's id
_FILE = re.compile(r"[\w./@-]+\.[a-z]{2,4}(?:[:#-]L?\d+)*")
# A name, a version, a standard or a measure, in which digits are no sign of a secret.
_NAME = re.compile(
    r"(?:(?:(?i:rfc|iso|sha|base)\d++|[A-Z]?[a-z]++\d\d(?:v\d|[A-Z][a-z]++)?|[A-Za-z]++\d?[A-Za-z]*+"
    r"|v?\d++[A-Z]?[a-z]{0,7}+|^)(?:[-_./:#=*\[\]]++|$))++"
)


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


def masked_after(before: str, text: str) -> str:
    """`text` masked as if it stood on the line after `before`, which may hold its label. Its lines are kept."""
    return _masked(f"{before}\n{text}", len(before) + 1, len(before) + 1 + len(text), True)


def masked_answer(question: str, answer: str) -> str:
    """A turn, masked in view of the one before it, which may have asked for a password."""
    labels = [label for label in _LABEL.finditer(question[-2 * _REACH :].lower()) if label["password"]]
    if not labels:
        return answer
    is_asked = any((rest := _TO_NEXT_LINE.match(label.string, label.end())) and rest["asks"] for label in labels)
    return masked_after("password:" if is_asked else "password?", answer) if len(answer) < _MARGIN else answer


def masked_slice(text: str, start: int, stop: int) -> str:
    """`text[start:stop]` less any part of a secret, without reading all of a huge text."""
    first = max(start - _MARGIN, 0)
    return _masked(text[first : stop + _MARGIN], start - first, stop - first, False)


def _masked(text: str, position: int, stop: int, keep_lines: bool) -> str:
    parts = []
    for secret in find_secrets(text):
        if secret.end > position and secret.start < stop:
            breaks = text.count("\n", max(secret.start, position), secret.end) if keep_lines else 0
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
    lowered = text.replace("İ", "I").lower()  # That letter alone would change the length.
    yield from _shapes(text)
    yield from _arguments(text)
    header = table_end = 0
    for label in _LABEL.finditer(lowered):
        spans = list(_values_around(text, label))
        if label.lastgroup in ("password", "key") and not header <= label.start() < table_end:
            column = list(_column_under(text, label))
            spans += [span for span, tie in column if _is_secret(text[slice(*span)], label, tie)]
            if column:  # Labels in its rows head no column.
                header, table_end = text.find("\n", label.end()), column[-1][0][1]
        yield from (Secret("key" if label["key"] or label["vague"] else "password", *span) for span in spans)


def _shapes(text: str) -> Iterator[Secret]:
    for match in _PEM.finditer(text):
        yield Secret("private_key", *match.span())
    for match in _PEM_LINES.finditer(text):
        is_public = _PUBLIC_HEADER.search(text, max(0, match.start() - 64), match.start())
        if not is_public and match[0] not in (match[0].lower(), match[0].upper()):  # Hashes have one case.
            yield Secret("private_key", *match.span())
    for run in _LONG_RUN.finditer(text):
        yield from _tokens(text, *run.span())
    for match in _CARD.finditer(text):
        digits = [int(digit) for digit in reversed(match[0]) if digit.isdigit()]
        is_issued = re.match(
            r"3[47]" if len(digits) == 15 else r"4|5[1-5]|2[2-7]|35|6" if len(digits) == 16 else "62", match[0]
        )
        if is_issued and (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0:
            yield Secret("card", *match.span())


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


def _arguments(text: str) -> Iterator[Secret]:
    spans = [match.span(1) for match in _URL_PASSWORD.finditer(text)]
    for command in _COMMAND.finditer(text):
        if (value := _VALUE.match(text, command.end(), command.end() + _REACH)) and value[0][0] not in "-|&;":
            spans.append(_span_of(value))
    for start, end in spans:
        if end - start >= 3 and MASK not in text[start:end] and not _PLACEHOLDER.match(text[start:end]):
            yield Secret("password", start, end)


def _values_around(text: str, label: re.Match[str]) -> Iterator[tuple[int, int]]:
    """The value that is tied to the label, or failing that, those near it."""
    before, link = text[max(label.start() - 80, 0) : label.start()], _LINK.match(label.string, label.end())
    if _DESCRIPTION.search((link and link["suffix"]) or "") or (label["vague"] and _LOOKUP.search(before[-24:])):
        return
    if label["vague"] == "key" and not re.fullmatch(r"(?i:[_.?&-]k)|[a-z]K", before[-1:] + text[label.start()]):
        return
    # "user / password: ada / x" and "the login is ada / x"
    if label["login"] or re.search(r"\w ?[/／] ?$|[号户名][和与、]?$", before[-4:]):
        listed = _LAST_OF_LIST.match(text, label.end())
        is_pair = listed and (label["password"] or re.search(r" / |[:：／是为]|^ (?:is|are|as|with) ", listed[0]))
        if listed and is_pair and (value := _VALUE.match(text, listed.end(), listed.end() + _REACH)):
            is_plain = listed[0].endswith((" admin / ", " root / ")) or (label["password"] and " /" in listed[0])
            if _is_secret(text[slice(*_span_of(value))], label, "set" if is_plain else "near"):
                yield _span_of(value)
                return
            if MASK in value[0]:
                return
        if label["login"]:
            return
    if link and (value := _VALUE.match(text, link.end(), link.end() + _LONGEST_VALUE)):
        start, end = _span_of(value)
        tie = _tie(before, link, value)
        is_secret = not (link["below"] and tie == "near") and _is_secret(text[start:end], label, tie)
        if is_secret:
            yield start, end
        if is_secret or MASK in value[0] or label["vague"]:
            return
    if link and link["sign"] == "=":
        return
    if (earlier := _AS_LABEL.search(before)) and _is_secret(earlier[1], label, "near"):
        yield label.start() - len(before) + earlier.start(1), label.start() - len(before) + earlier.end(1)
    for start in _starts_after(text, label):
        stop = _OUT_OF_REACH.search(text, start, start + _REACH)
        words = list(_WORD.finditer(text, start, min(stop.start() + 1 if stop else len(text), start + _REACH)))
        for word in words[:_NEAR_WORDS]:
            found = word[0].strip("*").rstrip(".:?")
            is_whole = (word.start() > label.end() or not label[0].isascii()) and text[word.start() - 1] != "\\"
            if is_whole and text[word.end() : word.end() + 1] != "(" and _is_secret(found, label, "near"):
                yield (at := text.index(found, word.start())), at + len(found)


def _starts_after(text: str, label: re.Match[str]) -> Iterator[int]:
    """A value may follow on the label's line, on the next, or in any item of a list that the label heads."""
    yield label.end()
    if not (rest := _TO_NEXT_LINE.match(text, label.end())):
        return
    yield (start := rest.end())
    line = text[max(label.start() - _REACH, 0) : label.end()].rpartition("\n")[2]
    while len(line) < _REACH and not _LIST_ITEM.match(line) and (item := _LIST_ITEM.match(text, start)):
        if _LIST_ITEM.match(text, start := item.end()):
            yield start


def _tie(before: str, link: re.Match[str], value: re.Match[str]) -> _Tie:
    ends_line = value.string[value.end() : value.end() + 1] in ("", "\r", "\n")
    if link["below"]:
        return "said" if ends_line and link["sign"] in (":", "：") and not re.search("[:=]", value[0]) else "near"
    if link["suffix"] and link["suffix"].isdigit():
        return "near"
    if link["sign"] or link["verb"]:
        is_delimited = value.lastindex != _VALUE.groups or link["sign"] == "=" or not link[0].isascii()
        is_code = value.lastindex == _VALUE.groups and before.endswith(("self.", "this."))
        is_setting = not is_code and (is_delimited or (link["sign"] and ends_line and value[0][-1] not in ".,;:)}"))
        return "set" if is_setting and not link["suffix"] else "said"
    is_option = re.search(r"(?<![\w-])--(?!no-|ask-)(?:\w+-)*$", before[-24:]) and value[0][0] != "-"
    return "said" if is_option or link.string.endswith(("bearer", "basic"), 0, link.start()) else "near"


def _column_under(text: str, label: re.Match[str]) -> Iterator[tuple[tuple[int, int], _Tie]]:
    """The cells below a label in a table's first row. Bars, tabs, commas or slashes part the columns."""
    left = text[max(label.start() - _REACH, 0) : label.start()].rpartition("\n")
    right, has_rows, _ = text[label.end() : label.end() + _REACH].partition("\n")
    bar = next((bar for bar in ("|", "\t", ",", " / ") if bar in left[2] + right), None)
    if (
        not (bar and has_rows)
        or right.partition(bar)[0].strip(' *`":\r')
        or len(left[2].rpartition(bar)[2].split()) > 2
    ):
        return
    if bar == "|" and left[0].rpartition("\n")[2].lstrip().startswith("|"):
        return
    column, start = left[2].count(bar), label.end() + len(right) + 1
    while start < len(text):
        end = text.find("\n", start) % (len(text) + 1)
        if len(cells := text[start:end].split(bar, column + 1)) <= max(column, 1):
            return
        cell = cells[column].strip(' *`"\r')
        at = text.index(cell, start + sum(len(one + bar) for one in cells[:column]))
        is_word = bar == "|" and len(cell) >= 6 and " " not in cell and cell.strip(":-")
        yield (at, at + len(cell)), "set" if is_word and cell.isascii() else "near"
        start = end + 1


def _span_of(value: re.Match[str]) -> tuple[int, int]:
    """Without its quotation marks, or the punctuation and the settings after it."""
    group = value.lastindex or 0
    if group < _VALUE.groups:
        return value.span(group)
    kept = re.split(r"[&;,](?=\w[\w ]{0,40}=)|;(?=[A-Z][a-z]+$)", value[0], maxsplit=1)[0].rstrip(".,;:)}")
    return value.start(), value.start() + len(kept)


def _is_secret(value: str, label: re.Match[str], tie: _Tie) -> bool:
    start = value[:256]
    if len(value) < 4 or MASK in value or _PLACEHOLDER.match(start) or _REFERENCE.match(start):
        return False
    if _ALGORITHM.fullmatch(start) or not any(map(str.isalnum, start)):
        return False
    is_password, is_words = label["password"] or label["login"], _WORDS.fullmatch(start.rstrip("!?"))
    if is_password and tie != "near":
        # In prose a plain word describes the password ("is wrong"), where in a setting it is the password.
        return tie == "set" or not is_words
    if " " in value or not value.isascii() or _FILE.fullmatch(start):
        return False
    if tie == "near":
        if value.isdigit():  # Chinese needs no verb.
            is_next = label.string[label.end() : label.end() + _REACH].lstrip().startswith(value)
            return bool(is_password) and is_next and len(value) >= 6 and not label[0].isascii()
        if _HASH.fullmatch(start) or _NAME.fullmatch(start) or re.search(r"/.*/|=.*[^=]", start):
            return False
        return (
            _looks_random(value, 6) or bool(re.search(r"\w[@#!$%&]\w", start))
            if is_password
            else _looks_random(value, 20)
        )
    # "Key", "token" and "secret" have everyday meanings, so their value must look the part.
    is_long_word = tie == "set" and len(value) >= 15 and value.isalpha() and value.islower()
    if label["vague"]:
        return is_long_word or _looks_random(value, 8)
    return is_long_word or (len(value) >= 8 and not is_words and not value.isdigit())


def _looks_random(value: str, least: int) -> bool:
    """Whether it has a run of `least` characters that mixes letters and digits, or a long one of jumbled case."""
    for part in re.findall(r"[A-Za-z0-9@#!$%&+]+", value[:256]):
        if len(part) < least:
            continue
        if re.search(r"\d", part) and re.search("[A-Za-z]", part):
            return True
        if len(part) >= 16 and len(re.findall("[a-z][A-Z]{2}|[A-Z]{2}[a-z]", part)) >= 3:
            return True
    digits_in_words = len(re.findall(r"[A-Za-z]\d++(?=[A-Za-z])", value[:64])) if least <= 8 else 0
    return digits_in_words >= 3 or bool(re.fullmatch(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", value))


def _has_random_part(key: str) -> bool:
    """Tells a key from a name such as sk-learn-pipeline-version-2."""
    parts = [one for one in re.split("[-_]", key) if len(one) >= 6]
    return any(len(one) >= 16 or one not in (one.lower(), one.upper(), one.title()) for one in parts)
