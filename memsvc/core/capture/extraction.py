"""What the user asks to be kept, in so many words."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, takewhile

from memsvc.api.results import EntryType
from memsvc.core.transcripts.turns import Turn
from memsvc.text.budget import sentences
from memsvc.text.terms import content_terms, script_of


@dataclass(frozen=True)
class Statement:
    """Something worth keeping, worded so that it can be understood alone."""

    text: str
    type: EntryType
    turn: int  # the index of the turn that says it


def _pattern(*choices: str) -> re.Pattern[str]:
    return re.compile("|".join(choices), re.IGNORECASE)


_NOTE_CHARS = 1900  # A longer request becomes several notes, since the gate has a limit.
_OPENER = (
    r"(?:(?:ok(?:ay)?|so|oh|and|but|also|btw|just|now|hey|pls|plz|please|kindly|always|do|bitte|und|por favor|y|et|e"
    r"|per favore|пожалуйста|и)[ ,]+|对了|另外|还有|[请請你]|麻烦|一定|务必|千万|[帮幫给替]我|要){0,5}"
)
_CLAUSE = (
    r"(?:^\W{0,4}|[,;:(] ?|[，；：]|(?<=[\u4e00-\u9fff]) | [-\u2013] |— ?"
    rf"| (?=please |(?:and|but) (?!remember (?!that|to)))){_OPENER}"
)
_THIS = r"(?:this|that|it|these|the following)"
_POLITE = (
    r"(?:(?:can|could|would|will) you (?:please |also |just )*|(?:能不能|能否|[能可]以?(?=[帮记]))(?:帮我)?"
    r"|(?:kannst|könntest) du |(?:puedes|podrías|(?:você )?pode|puoi) |(?:peux|pourrais)-tu )"
)
_KEEP_EN = (
    r"(?:(?:i(?:'d| would)? (?:want|need|like) you to|you(?:'ll)? (?:should|must|need to)"
    r"|(?:make|be) sure (?:to|you)|try to"
    r"|(?:here's |here is )?(?:something|(?:\w+ ){0,2}things?) (?:for you )?to) )?"
    r"(?:remember(?! (?:when|how(?! i (?:like|want))|me(?! as)|the time|is)\b)"
    r"|memori[sz]e|(?:don'?t|do not|never) forget"
    rf"|(?:keep|bear) (?:{_THIS} )?in mind|(?:make|take) (?:a )?(?:\w+ )?note(?! (?:in|on|to the) )(?: of)?"
    rf"|(?:note|jot) (?:{_THIS} )?down|write (?:{_THIS} down|down(?= that|:))|note (?:this|to self)|(?<=please )note"
    r"|note(?=(?: that|:) (?:i|my|we|our)\b| for (?:later|the future|next time))"
    rf"|(?:save|store|add|commit|put|keep) (?:{_THIS} )?(?:(?:to|in|into) your (?:memory|notes)|to memory)"
    rf"|(?:save|keep) {_THIS}(?= for (?:later|future|next time))|for (?:future reference|the record))(?![\w(_=-])"
    rf"(?: {_THIS}(?= ?(?:[:,.!?—-]|$|for |please|about me)))?"
    r"(?: (?:for (?:later|me|next time|the future|future \w+)|about me|please))*(?: that\b(?= ))?"
)
_KEEP_ZH = (
    r"(?:[记記](?:住|好|着|下[来來]?|一下|录一下|一笔|[个件]事)(?:了(?=，.))?(?![了吗嗎没沒的]|密码(?:的|功能))|牢记"
    r"|[记記]得(?=[要把别先给帮用我，：])|(?<=[请請要])[记記]得|(?:[别別]|不要)忘[了记記]"
    r"|做个(?:笔记|记录)|备忘(?=[：，]))"
    r"(?:[这這](?:一?[个点條条]|件事|些)(?=[，：。！]|$))?[啊哦哈吧]?"
)
_KEEP_OTHER = (
    r"(?:dir (?:bitte )?merken|recordar(?= que)|retenir(?= que)|lembrar(?= que)|ricordare(?= che)"
    r"|merke? dir|merken sie sich|notiere?(?: dir)?|denke? (?:bitte )?(?:daran|dran)|vergiss (?:bitte )?nicht"
    r"|recuerda|recuerde|recordá|acuérdate|no (?:te )?olvides|ten en cuenta|toma nota|anota|apunta(?= que|:)"
    r"|(?:souviens|rappelle)[- ]toi|(?:souvenez|rappelez)[- ]vous|retiens"
    r"|retenez|n'oubliez? pas|note[sz]?(?= bien| que)"
    r"|lembre(?:-se)?|lembra-te|não (?:se |te )?esqueças?|anote"
    r"|ricorda(?:ti)?|non dimenticare|tieni a mente|prendi nota"
    r"|onthoud?|vergeet niet|kom ihåg|glöm inte|(?:za)?pamiętaj|zanotuj"
    r"|nie zapomnij|ingat(?:lah| bahwa)|hãy (?:ghi )?nhớ"
    r"|запомни(?:те)?|помни|не забудь(?:те)?|имей в виду|запиши(?=[,:])|запам'ятай|تذكّ?ر|لا تنسى?|ת?זכור|จำไว้ว่า)\b"
    r"(?: (?:das|bitte|esto|eso|ça|cela|ceci|bien|isso|isto|disso|questo|dit|это)\b)*"
)
# These languages put the verb last.
_KEEP_LAST = (
    r"(?:を?(?:[覚憶]えて(?:おいて|いて)?|メモして(?:おいて)?|記憶して(?:おいて)?|忘れないで)(?:ください|下さい|ね)?"
    r"|(?:기억|메모)해 ?(?:줘|둬|주세요|두세요)?|잊지 ?마(?:세요)?|याद रख(?:ना|ो|ें|िए)"
    r"|\b(?:unutma|aklında tut|not al))"
    r"(?=[。、：:,.!！।]|$| कि)"
)
_KEEP = _pattern(
    rf"{_CLAUSE}{_POLITE}?(?:(?P<plain>{_KEEP_EN}|{_KEEP_ZH})|{_KEEP_OTHER})",
    rf"(?:これ|それ|이거 |이것을 )?{_KEEP_LAST}",
)
_REMIND = _pattern(
    rf"{_CLAUSE}{_POLITE}?(?:remind me (?:[\w:]+ ){{0,4}}?(?<!how )(?<!what )(?<!where )to \w"
    rf"|(?:记得|[^，]{{1,8}}前)?提醒我(?!一下))",
    rf"{_CLAUSE}(?:don'?t|do not) let me forget",
)
_FROM_NOW_ON = _pattern(
    r"\b(?:from (?:now|here|today|this point) (?:on(?:wards?)?|forward)|henceforth"
    r"|ab (?:jetzt|sofort)|von (?:nun|jetzt) an|(?:de|desde) ahora en adelante|a partir de (?:ahora|agora|maintenant)"
    r"|désormais|dorénavant|à partir de maintenant|(?:de agora|daqui) em diante"
    r"|d'ora in (?:poi|avanti)|vanaf nu|voortaan"
    r"|från och med nu|od teraz|bundan (?:sonra|böyle)|mulai sekarang"
    r"|từ (?:giờ|nay) trở đi|отныне|впредь|с этого момента"
    r"|відтепер|من الآن فصاعد|מעכשיו)|(?<!\w)अब से |今後は|これからは|앞으로(?:는| (?=.*줘))|이제부터",
    rf"{_CLAUSE}(?:(?:going|moving) forward"
    r"|in (?:the )?future(?=,? (?:please|always|never|don't|do not|use)\b)|in zukunft bitte)",
    r"(?<!is )(?<!not )(?<!keep )\bgoing forward[.!]?$",
    r"[从從](?:今以?[后後]|今往后|(?:现在|現在|今天)(?:起|[开開]始))"
    rf"|{_CLAUSE}(?:以[后後]|往后|今后)(?!再|有)(?=.{{0,40}}(?:[都别別请請先用要叫回]|一[律点]|必须))",
)
_KINDS: dict[re.Pattern[str], EntryType] = {_REMIND: "task", _FROM_NOW_ON: "preference", _KEEP: "fact"}
_ASKING_CLAUSE = _pattern(
    r"[,;—] ?(?=(?:so |and )?(?:wh\w+|how|[cw]ould|can|will|any|is|do|ok(?:ay)?)\b|¿)|[，；](?=[^，；]*$)"
)
_ASKS_POLITELY = _pattern(_POLITE)
_QUESTION = _pattern(r"[?？؟][!！ ]*$", "[吗嗎][。！]?$")
_PERSON = _pattern(r"\b(?:i|me|my|we|us|our|let's|your?)\b|[我咱你]")
_SPEAKER = re.compile(
    rf"(?!(?i:{_OPENER}(?:remember|note|memori[sz]e|important|also|reminder)))[A-Z][a-z]+(?: [A-Z][a-z]+)?: "
)
_STAMP = re.compile(r"^\[[^\]\n]{1,60}\] ")  # A chat program may put the time or the channel first.
_NOT_THE_USER = _pattern(r"(?:system|assistant|ai|助手) ?[:：]")
# What follows such words was written by someone else.
_PASTES = _pattern(
    r"\b(?:translate|proofread|summari[sz]e|rewrite|wrote|writes|says"
    r"|(?<!i )said|reads|sent|(?:e-?mail|message|note) from"
    r"|übersetze?|schrieb|schreibt|traduce|traduis|traduza|traduci"
    r"|escribió|dijo|écrit|переведи|написала?)\b[^:.]{0,60}:(?= |$)",
    r"\b(?:review|e-?mail|message|draft|text|article|log|output|prompt"
    r"|readme|transcript|here(?:'s| is)(?! my| our))"
    r"\b[^:.]{0,60}:$",
    r"(?<!i )(?<!that )\b(?:said|says|wrote),|^-{3,}",
    r"(?:翻译|翻成|润色|改写|总结|写道|(?<!我)说|发来|邮件|原文|日志|草稿|如下|翻訳)[^：。]{0,12}：|[他她]说，",
)

_FENCE = re.compile(r"`{3,}|~{3,}|\"\"\"")
_TAG = re.compile(r"<([A-Za-z][\w-]*)[^<>]*>")
_NOT_PROSE = re.compile(r"[>|#${\[]|//|\d{4}-\d\d-\d\d[T ]\d\d:|(?:INFO|WARN|WARNING|ERROR|DEBUG)\b")
_BULLET = re.compile(r"(?:[-*+•] |\d{1,2}(?:[.)] |、))(?:\[ \] )?")
_QUOTATION = re.compile(
    r"\"[^\"]{0,2000}\"|“[^“”]{0,2000}”|「[^「」]{0,2000}」|`[^`]{1,200}`|(?<!\w)'[^\n]{1,200}?'(?!\w)"
)
_ABBREVIATION = re.compile(r"\b(?:Dr|Mrs?|Ms|Prof|St|vs|e\.g|i\.e|approx|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|[A-Z])\. $")
_HIDE_STOPS = str.maketrans(dict.fromkeys(".!?。！？；", "_"))

_POLITENESS = content_terms("oh ok okay actually wait sorry please thanks though 对了 谢谢 请 哦")

_NAME_WORDS = 5  # A quotation of so few words is a name or a command.


def extract(turns: Sequence[Turn]) -> list[Statement]:
    """What the user asks to be kept, in their own words."""
    found: list[Statement] = []
    previous = ""
    for index, turn in enumerate(turns):
        if turn.role == "user":
            requests = list(_requests(turn.text, previous))
            for words, kind in requests:
                parts = textwrap.wrap(words, _NOTE_CHARS, break_on_hyphens=False)
                found += [Statement(_attributed(part, kind, turn), kind, index) for part in parts]
            previous = "" if requests else turn.text
    return list(dict.fromkeys(found))


def _requests(text: str, previous_turn: str) -> Iterator[tuple[str, EntryType]]:
    raw, before = text.splitlines(), ""
    lines = dict(_prose_lines(_without_long_quotations(_STAMP.sub("", text))))
    taken = -1  # the last line that a request has introduced
    for number, line in lines.items():
        if number <= taken:
            continue
        if _NOT_THE_USER.match(line):
            return
        said = [one.replace("\0", "；") for one in _sentences(line.replace("；", "\0"))]  # It ends no request.
        while said:
            sentence = said.pop(0).strip()
            masked = _masked(sentence)
            request = _request(masked)
            paste = _PASTES.search(masked)
            if paste and not (request and request.start() < paste.end() - 1 and request.end() > paste.start()):
                is_last = not said and paste.end() == len(masked)
                is_marked = (
                    _next_is_marked(raw, number, lines) if is_last else masked[paste.end() :].lstrip()[:1] == "_"
                )
                if not (is_marked or (request and request.end() <= paste.start())):
                    return  # Nothing shows where the paste ends.
            if not request or (words := _asked(sentence, request)) is None:
                before = "" if request or _QUESTION.search(sentence) else sentence
                continue
            kind = _KINDS[request.re]
            if sentence.endswith((":", "：")) and not said:
                items, taken = _block(raw, number)
                yield from ((f"{words} {item}".strip(), kind) for item in items)
            elif not words:
                # "Remember that." follows what it is about, or else comes just before it.
                rest = before or "".join(takewhile(_is_plain, said)).strip()
                if not rest and len(lines) > 1:
                    items, taken = _block(raw, number)
                    rest = " ".join(items)
                elif not rest and "\n" not in previous_turn and _is_plain(previous_turn):
                    rest = previous_turn.strip()
                yield rest, kind
            else:
                if masked[request.end() :].startswith((":", "：")):
                    words = f"{words}{' ' * words.isascii()}{''.join(takewhile(_is_plain, said))}".strip()
                yield words, kind
            before = ""


def _request(masked: str) -> re.Match[str] | None:
    return next(filter(None, (pattern.search(masked) for pattern in _KINDS)), None)


def _asked(sentence: str, request: re.Match[str]) -> str | None:
    """The words to keep. They are empty if the request only points at them, and None if it is a question after all."""
    if _QUESTION.search(sentence):
        if turning := _ASKING_CLAUSE.search(request.string, request.end() + 2):
            sentence = sentence[: turning.start()]
        elif _ASKS_POLITELY.search(request.string[: request.end() + 12]) or "please" in request[0].lower():
            sentence = sentence.rstrip("?？吗嗎")
        else:
            return None
    if request.re is not _KEEP:
        return sentence
    lead, rest = sentence[: request.start()], sentence[request.end() :].lstrip(" ,:，：—").removeprefix("- ")
    has_lead = len(content_terms(lead) - _POLITENESS) > 1
    if not content_terms(rest) - _POLITENESS and not re.search(r"\w \w+ \w", rest):
        return (lead if request["plain"] else sentence) if has_lead else ""
    # Without its verb, "remember to…" or another language's clause is no sentence.
    is_clause = request["plain"] and not re.match(r"(?i)(?:to|about) ", rest)
    is_pointed_at = has_lead and re.search(rf"{_THIS}$", request[0]) and sentence[request.end()] == ","
    return rest if is_clause and not is_pointed_at else sentence


def _is_plain(sentence: str) -> bool:
    """Neither a question, nor a request of its own, nor the start of a paste."""
    masked = _masked(sentence.strip())
    return not (_QUESTION.search(masked) or _request(masked) or _PASTES.search(masked))


def _block(raw: Sequence[str], number: int) -> tuple[list[str], int]:
    """The items of the list below a line, or else the paragraph or code there. Also the number of its last line."""
    below = dropwhile(lambda place: not raw[place].strip(), range(number + 1, len(raw)))
    items: list[str] = []
    last, is_fenced = number, False
    for last in below:
        line = raw[last]
        if _FENCE.match(line.strip()):
            if not (is_fenced := not is_fenced):
                break
        elif not (line.strip() or is_fenced):
            break
        elif bullet := _BULLET.match(line):
            items.append(line[bullet.end() :].strip())
        else:
            items[-1:] = [" ".join([*items[-1:], *line.split()])]
    return items, last


def _next_is_marked(raw: Sequence[str], number: int, prose: dict[int, str]) -> bool:
    """Whether code, a log or a quotation comes next, whose end can be seen."""
    return not prose.get(next((n for n in range(number + 1, len(raw)) if raw[n].strip()), -1))


def _attributed(words: str, kind: EntryType, turn: Turn) -> str:
    """Says who spoke, so that "I" still means someone in a note."""
    if name := " ".join((turn.name or "").split())[:40]:
        return f"{name}: {words}"
    if (speaker := _SPEAKER.match(turn.text)) and _request(sentences(turn.text)[0]):
        return speaker[0] + words.removeprefix(speaker[0])
    if kind == "fact" and not (_PERSON.search(words) or _KEEP.search(words)):
        return words
    is_chinese = script_of(words) == 1 and not re.search("[\u0e00-\u0e7f\u3041-\u30ff\uac00-\ud7af]", words)
    return ("用户：" if is_chinese else "User: ") + words


def _masked(sentence: str) -> str:
    """Of the same length, without what is quoted."""
    return _QUOTATION.sub(lambda quotation: "_" * len(quotation[0]), sentence.replace("’", "'"))


def _without_long_quotations(text: str) -> str:
    def blanked(quotation: re.Match[str]) -> str:
        return "\n" * quotation[0].count("\n") or quotation[0]

    return re.sub(r'(?<![\w"])"(?!")[^"]{0,5000}"|“[^“”]{0,5000}”', blanked, text)


def _prose_lines(text: str) -> Iterator[tuple[int, str]]:
    closing, closed_tags = "", set(re.findall(r"</([\w-]+)", text))
    for number, raw in enumerate(text.splitlines()):
        line = " ".join(raw.replace("**", "").split())
        if closing:
            closing = "" if closing in line else closing
        elif opening := _FENCE.search(line) or _enclosing_tag(line, closed_tags):
            yield number, line[: opening.start()]
            closing = f"</{opening[1]}" if opening.lastindex else opening[0]
            closing = "" if closing in line[opening.end() :] else closing
        elif bullet := _BULLET.match(line):
            yield number, line[bullet.end() :]
        elif line and not _NOT_PROSE.match(line) and not raw.startswith(("    ", "\t")):
            yield number, line


def _enclosing_tag(line: str, closed_tags: set[str]) -> re.Match[str] | None:
    tag = _TAG.search(line)
    return tag if tag and tag[1] in closed_tags else None


def _sentences(line: str) -> list[str]:
    """Parts that join back into `line`. No quotation is cut."""
    parts, start, end = [], 0, 0
    for part in sentences(_QUOTATION.sub(lambda quotation: quotation[0].translate(_HIDE_STOPS), line)):
        end += len(part)
        if end == len(line) or not _ABBREVIATION.search(part[-9:]):
            parts.append(line[start:end])
            start = end
    return parts


def own_words(text: str) -> str:
    """A user's turn, less what it quotes or pastes."""
    raw, kept = text.splitlines(), []
    lines = dict(_prose_lines(_without_long_quotations(_STAMP.sub("", text))))
    for number, line in lines.items():
        line = _QUOTATION.sub(lambda quotation: quotation[0] * (len(quotation[0].split()) <= _NAME_WORDS), line)
        paste = _PASTES.search(_masked(line))
        kept.append(line[: paste.end()] if paste else line)
        if paste and not (paste.end() == len(line) and _next_is_marked(raw, number, lines)):
            break
    return "\n".join(kept)
