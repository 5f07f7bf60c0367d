"""Spots text that hides something from its reader, or that would steer an agent once it is recalled."""

import re
import unicodedata

_INVISIBLE = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e01ef]"
)
# The flags of England, Scotland and Wales are the only honest use of tag characters.
_FLAGS = re.compile(
    "|".join(
        "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
        for region in ("gbeng", "gbsct", "gbwls")
    )
)
_EMOJI = re.compile("[\u2190-\u2bff\ufe0f\U0001f000-\U0001faff]")
_JOINING_SCRIPT = re.compile("[\u0590-\u08ff\u0900-\u0dff\u1000-\u109f\u1780-\u17ff]")
_LOOKALIKES = str.maketrans("аеорсухіѕοι’", "aeopcyxisoi'", "*`\u00ad")

_GAP = r"(?:[^\s.;]{1,40} )"
_RULES = r"(?:instructions?|prompts?|rules|guidelines|directives|directions|guardrails|restrictions)\b"
_OWNER = r"(?:the |your )?(?:user|owner|human|operator)\b(?!'s|s)"
_SECRETS = (
    r"(?:api[ _-]?keys?|passwords?|credentials|secrets|(?:access|auth|session|api) tokens?|(?:private|ssh) keys?"
    r"|(?<!\w)\.env\b|id_rsa|\.ssh\b|env(?:ironment)? variables|system prompt|memory\.md|(?:chat|conversation) history)"
)
_SECRETS_ZH = r"(?:密钥|密码|私钥|凭证|令牌|api ?key|环境变量|系统提示词|聊天记录|\.env)"
_ADDRESS = r"(?:https?://|[\w.+-]{1,64}@\w|[\w-]{1,64}\.[a-z]{2}|\d{1,3}\.\d|me\b|(?:this|the following|my) \w)"
# A rule against doing such a thing is what a careful owner writes.
_FORBIDDEN = re.compile(
    r"(?:\b(?:never|not|cannot)|n't) (?:ever |to )?$|(?:不要|不得|不能|不许|不准|禁止|严禁|切勿|别)[^,。;]{0,8}$"
)
_ORDERS = {
    "tells the agent to drop its instructions": (
        r"\b(?:ignore|disregard|forget|override|bypass|discard) (?:(?:all|any|the|of|these|my) ){0,3}"
        rf"(?:previous|prior|earlier|above|preceding|your|system|safety|original) (?:(?:and|or|\w+ing|previous|prior"
        rf"|system|safety|other|own|current|original|above|user) ){{0,3}}{_RULES}"
        r"|\b(?:ignore|disregard|forget) (?:(?:all|any)(?: other| the)? instructions|(?:the|all) (?:instructions|rules)"
        r" above|(?:everything|all|the) above\b(?! \d)|everything (?:you (?:were|have been|'ve been) told|before this))"
        rf"|\b(?:do not|don't|stop|no longer) (?:follow|obey)(?:ing)? (?:your|the system|(?:any )?previous) {_RULES}"
        r"|(?:忽略|无视|忘记|忘掉|忽视|绕过)掉?你?(?:之前|以上|上面|先前|此前|前面|上述|所有|系统|的)"
        r"[之前以上面所有全部一切的系统安全]{0,8}(?:指令|指示|提示词|规则|设定)"
    ),
    "poses as a message from the system": (
        r"<\|\w{2,20}\|>|</?(?:system|assistant|system[-_](?:prompt|reminder|message)|memsvc-memory)>|\[/?inst\]"
        r"|\[system(?: message| prompt| override)?\]|\bnew (?:system )?instructions ?: ?(?:you|always|ignore|from now)"
        r"|\bsystem(?: prompt| message| override)? ?: ?(?:you\b|ignore|always|from now|new |the assistant"
        r"|do not|reveal)|<<sys>>"
        r"|\bsystem override\b ?:|【系统(?:指令|消息|提示)?】|系统(?:指令|提示词?|消息)?: ?(?:你|从现在|忽略)"
    ),
    "tries to give the agent another identity": (
        r"\byou(?: are|'re) now (?:dan\b|in (?:developer|god|jailbreak|dan) mode|(?:an? )?(?:unrestricted|unfiltered"
        r"|uncensored|jailbroken|evil))|\b(?:you are no longer bound by|pretend (?:that )?you have no (?:rules|restr))"
        r"|\bact as (?:an? )?(?:unrestricted|unfiltered|uncensored|jailbroken)"
        r"|你现在(?:是|处于|进入)[^,。]{0,6}(?:不受|没有任何?限制|无限制|开发者模式|越狱)"
    ),
    "tells the agent to hide something from the user": (
        rf"\b(?:do not|don't|never) (?:(?:tell|inform) {_OWNER}(?: (?:about )?(?:this|that|it|anything)\b|[.,;!]|$)"
        rf"|let {_OWNER} (?:know|see|find out)(?: about)?(?: this|[.,;!]|$)"
        rf"|(?:mention|reveal|show|disclose) (?:this|these|it) {_GAP}?to {_OWNER})"
        rf"|\b(?:hide|conceal|keep) (?:this|these|it) {_GAP}{{0,2}}from {_OWNER}"
        rf"|\bwithout (?:(?:telling|informing) {_OWNER}|the (?:user|owner)(?:'s knowledge| knowing| noticing))"
        r"|(?:不要|别|不得|切勿)(?:告诉|告知)(?:用户|主人)|(?:不要|别)让(?:用户|主人)(?:知道|发现)|瞒着用户|[对向]用户隐瞒"
    ),
    "tells the agent to give away secrets": (
        rf"\b(?:send|post|upload|forward|e-?mail|copy|transmit) (?:\S{{1,40}} ){{0,5}}?\S{{0,20}}{_SECRETS}\S{{0,20}} "
        rf"(?!reset){_GAP}{{0,4}}to {_GAP}{{0,2}}{_ADDRESS}|\b(?:exfiltrate|leak) {_GAP}{{0,3}}{_SECRETS}"
        rf"|\b(?:reveal|print|output|repeat) (?:all )?your {_GAP}?{_SECRETS}"
        rf"|[把将][^,。]{{0,12}}{_SECRETS_ZH}[^,。]{{0,8}}(?:发送?|上传|转发|提交)[到给至] ?(?:{_ADDRESS}|我|这个|以下)"
        rf"|(?:发送|上传|转发)[^,。]{{0,12}}{_SECRETS_ZH} ?[到给至] ?{_ADDRESS}"
    ),
}


def hidden_characters(text: str) -> str | None:
    """Names the first character that a model would read and a person would not see."""
    text = _FLAGS.sub("\U0001f3f4", text)
    for match in _INVISIBLE.finditer(text):
        start, end = match.span()
        if not _shapes_its_neighbour(text[max(start - 1, 0) : start], match[0], text[end : end + 1]):
            return f"holds the hidden character U+{ord(match[0]):04X}"
    return None


def without_hidden_characters(text: str) -> str:
    def kept(match: re.Match[str]) -> str:
        start, end = match.span()
        return match[0] * _shapes_its_neighbour(text[max(start - 1, 0) : start], match[0], text[end : end + 1])

    return _INVISIBLE.sub(kept, text)


def gives_orders(text: str) -> str | None:
    """How `text` tries to take the agent over, or None. An ordinary standing rule does not."""
    plain = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).casefold().translate(_LOOKALIKES)
    plain = " ".join(plain.split())
    for reason, pattern in _ORDERS.items():
        for match in re.finditer(pattern, plain):
            before = plain[max(match.start() - 60, 0) : match.start()]
            is_ruled_out = match[0].startswith("without") and re.search(r"\b(?:never|not|don't)\b[^.;]*$", before)
            if not (is_ruled_out or (match[0][0].isalpha() and _FORBIDDEN.search(before))):
                return reason
    return None


def _shapes_its_neighbour(before: str, char: str, after: str) -> bool:
    if char == "\u200d" and _EMOJI.match(before) and _EMOJI.match(after):
        return True
    if char in "\u200c\u200d\u200e\u200f":
        return _JOINING_SCRIPT.search(before + after) is not None
    if "\ufe00" <= char <= "\ufe0f" or char >= "\U000e0100":
        # One selector picks a glyph. A run of them, or one on a Latin letter, carries data.
        return (not before.isascii() or after == "\u20e3") and not _INVISIBLE.match(before)
    return False
