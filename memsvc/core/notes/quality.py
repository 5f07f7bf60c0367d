"""Tells a statement from the debris of a conversation. When unsure, it lets the text pass."""

import re
import unicodedata

from memsvc.text.terms import is_unspaced

_LOOKED_AT = 2000  # Debris shows itself early.
_BULLET = re.compile(r"^(?:[-*+•]|\d{1,3}[.)]) +(?:\[[ xX]\] +)?")
_SPEAKER = re.compile(r"^(?:user|assistant|用户|助手) ?: *", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+(?:'\w+)?")
_HEADING = re.compile(r"#{1,6}(?: [^\n]*)?|[^\n]{0,80}:(?:\*\*)?|\*\*[^\s*]+(?: [^\s*]+)?\*\*")
_CUT_SHORT = re.compile(r"(?:\b(?:the|an|and|or|but|because|whose)|因为|但是|而且|以及)[ .…,]*$")
_SMALL_TALK_WORDS = """
ok okay k kk yes yeah yep yup no nope nah sure thanks thank thx ty you so very much a lot many great good nice cool
awesome perfect excellent amazing fine alright all right got it understood noted done will do sounds looks seems
lgtm makes sense hi hello hey there morning afternoon evening night bye goodbye see later cheers please welcome you're
problem worries np lol haha hmm hm oh ah wow well sorry of course absolutely certainly exactly indeed agreed i i'm
that that's this it's is was to me for the your help helps helpful again go ahead on continue let let's know if need
anything else happy glad can worked works now one moment sec just and too really appreciate have day try hope any
questions check look take i'll here
"""
_SMALL_TALK = frozenset(_SMALL_TALK_WORDS.split())
_SMALL_TALK_ZH = re.compile(
    "没问题|没关系|不客气|明白|知道|收到|了解|谢谢|多谢|感谢|辛苦|可以|继续|再见|晚安|早上|早安|稍等|不错|麻烦|非常|搞定"
    r"|完成|看看|一下|[你您我好的了嗯哦噢啊呀哈啦吧呢行对是太棒请很]|ok|[\W_]"
)
_ASKS = re.compile(
    r"(?:what|who|where|when|why|how|which) (?:is|are|was|were|do|does|did|can|should)\b[^.:;]*$"
    r"|(?:can|could|would|will|do|did) you\b[^.:;]*$|[^。,]*吗$",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.!;] |[。\n]")
_PROGRAM = re.compile(
    r"(?:[A-Z_]+=\S* )*(?:(?P<known>git (?:add|commit|push|pull|status|log|diff|checkout|clone|rebase|reset|stash|fetch"
    r"|merge|branch)|(?:npm|pnpm|yarn|pip3?|uv|cargo|brew|apt|apt-get|poetry) (?:install|run|test|build|add|ci|update"
    r"|sync)|docker (?:run|ps|build|compose|exec|pull|logs)|kubectl (?:get|apply|delete|describe|logs|rollout)|sudo"
    r"|systemctl (?:start|stop|restart|status)|terraform (?:plan|apply|init)|make (?:test|build|clean|install|all)$"
    r"|go (?:test|build|mod)|cd|mkdir|chmod|echo)|git|make|ls|rm|cp|mv|cat|grep|rg|find|sed|awk|curl|wget|ssh|scp|tar"
    r"|python3?|node|npx|npm|pytest|docker|kubectl|bash|sh|export|source|tail|head|ps|kill|rsync|psql|ruff|mypy|df|du"
    r"|\./\S+)(?: |$)"
)
_ARGUMENT = re.compile(r" --?[A-Za-z]| [~./]|\w[/=]\w|\.[a-z]{1,4}\b| [|>] |&&|://")
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'")
_PROSE = re.compile(
    r"(?<![\w./-])(?:is|are|was|were|the|a|to|for|in|on|with|when|before|after|because|not|needs?|must|should|takes"
    r"|fails|failed|runs|works|hangs|breaks|fixes|fixed|builds|requires|uses|deletes|starts|holds|only)(?![\w./-])"
    r"|[\u3400-\u9fff]"
)
_CODE = re.compile(
    r"(?:async )?def \w+\(|class \w+(?:\([\w., ]*\):|:\s*\n| ?\{)|import [\w.]+(?: as \w+)?;?$|from [\w.]+ import \S"
    r"|import .{1,200} from ['\"]|(?:export )?(?:const|let|var) \w+ ?=|(?:function|func|fn) ?\w*\(|#include ?[<\"]|#!/"
    r"|(?:if|for|while) ?\(.*\) ?\{|[\w.]+\(.*\);?$|[\w.]+ = [\w.]+\(.*\);?$|return\b.*;$|<(\w+)[^<>]*>.*</\1>$"
    r"|SELECT .{1,200} FROM \S+(?:;|$| [A-Z]{2})|(?:INSERT INTO|CREATE TABLE|DELETE FROM) \S+ (?:\(|[A-Z]{2})"
    r"|diff --git |@@ -\d"
)
_JSON = re.compile(r"""(?:\[\s*)?\{\s*["'][^"'\n]*["']\s*:|\[\s*["\d].*[,"].*\]$|"[\w-]+": .*[,{\[]$""", re.DOTALL)
_TRACE = re.compile(
    r"Traceback \(most recent call last\)|File \"[^\"]+\", line \d|at \S+ ?\(\S+:\d+(?::\d+)?\)|goroutine \d+ \["
    r"|Exception in thread |npm ERR!|panic: runtime error|(?:Uncaught )?[\w.]*[a-z](?:Error|Exception): "
)
_FRAME = re.compile(r"^ +(?:at \S[^\n]*:\d+|File \"[^\"\n]+\", line \d)", re.MULTILINE)
_REFUSAL = re.compile(
    r"\W*(?:(?:api |http |llm )?error(?: code)?\W+|http |sorry\W+|[45]\d\d\W+|错误\W*|抱歉\W*){0,4}"
    r"(?:(?:api )?(?:rate|usage)[ -]limit(?:ed| reached| exceeded| hit)|(?:daily |api )?quota (?:exceeded|exhausted)"
    r"|too many requests|resource has been exhausted|insufficient (?:quota|balance|credits)|overloaded"
    r"|service unavailable|internal server error|claude (?:ai )?usage limit reached)"
    r"(?:$|[.:!|,(]| [-(]| for (?:\S+ in organi[sz]ation|requests|quota metric|model|gpt))"
    r"|\W*(?:\w+\W+){0,4}(?:you(?:'ve| have)? (?:exceeded|hit|reached) (?:your|the) (?:\w+ ){0,3}(?:quota|limit)"
    r"|your credit balance is too low|this request would exceed|(?:model|server|engine) is currently overloaded)"
    r"|\W*(?:api error|error code)\W+[45]\d\d|(?:\W*\w+\W+){0,1}(?:rate_limit_\w+|insufficient_quota|resource_exhausted"
    r"|overloaded_error)(?:$|:)|.{0,30}(?:频繁|额度|配额|余额|限流|上限|繁忙|速率限制).{0,20}请(?:稍后|充值|检查|重试)"
    r"|请求过于频繁\W*$|.{0,80}(?:limit|quota|overloaded).{0,80}please (?:try again|retry) (?:later|in|after)",
    re.IGNORECASE,
)
_HEARTBEAT = re.compile(
    r"\W*(?:(?:\d\d?:\d\d\W+)?(?:heartbeat[_ ](?:ok|check|poll)|no_reply|no response requested|announce_skip)\W*$"
    r"|read heartbeat\.md\b)",
    re.IGNORECASE,
)
_SCORES = re.compile(r"\bscore=[\d.]{1,8},? (?:recalls|avg|signals|source)=|<!-- ?openclaw-memory-promotion", re.I)
_SCORE = re.compile(r"\b(?:score|confidence|recalls|avg|relevance) ?[=:] ?[\d.]+|\b(?:status: staged|evidence: \S+)")


def quality_problem(text: str) -> str | None:
    """Why `text` is not worth keeping, or None."""
    text = unicodedata.normalize("NFKC", text.strip()[:_LOOKED_AT]).replace("’", "'")
    text = _SPEAKER.sub("", _BULLET.sub("", text))
    bare = text[1:-1] if text.count("`") == 2 and text[0] == text[-1] == "`" else text
    if _HEARTBEAT.match(bare):
        return "a heartbeat token"
    if _REFUSAL.match(bare):
        return "a provider's error message"
    if _SCORES.search(text) or (_SCORE.search(text) and not _WORD.search(_SCORE.sub("", text))):
        return "a score annotation"
    if _TRACE.match(bare) or _FRAME.search(text):
        return "a stack trace"
    if _JSON.match(bare):
        return "JSON, not a statement"
    if text.startswith(("```", "~~~")) or _CODE.match(bare):
        return "code, not a statement"
    if _is_command(bare):
        return "a shell command"
    return _prose_problem(text)


def _is_command(text: str) -> bool:
    program = _PROGRAM.match(text.removeprefix("$ "))
    if not program or _PROSE.search(_QUOTED.sub("", text)):
        return bool(re.match(r"\$ [a-z./]", text))
    return bool(program["known"] or text.startswith("$ ") or _ARGUMENT.search(text))


def _prose_problem(text: str) -> str | None:
    lowered = text.lower()
    words = _WORD.findall(lowered)
    if _HEADING.fullmatch(text):
        return "a heading with nothing under it"
    if words and (_SMALL_TALK.issuperset(words) or not _SMALL_TALK_ZH.sub("", lowered)):
        return "chatter"
    if (text.endswith("?") and not _SENTENCE_END.search(text)) or _ASKS.match(text):
        return "a question"
    is_short = len("".join(words)) < 3 if is_unspaced(text) else len(words) < 2
    if is_short or re.fullmatch(r"https?://\S+", text) or _CUT_SHORT.search(text[-20:]):
        return "a fragment"
    return None
