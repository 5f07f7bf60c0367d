"""How a user asks that words be not stored: with <private> tags, or in a sentence. A doubt counts as a request."""

import re
from functools import cache

from memsvc.text.budget import ends_of

PRIVATE = "[private]"

# What a request covers: its own exchange, and perhaps the one before, all earlier ones, the next, or all that follow.
THIS, BEFORE, EARLIER, NEXT, ONWARD = "this", "before", "earlier", "next", "onward"
Reach = frozenset[str]

_TAG = r"(?i)`</?private>`|<(/?)private(?:\s[^<>]{0,200})?>"  # Alone in backticks, a tag is only mentioned.
_QUOTED = (
    r"(?ms)^ *```.*?^ *```|^ *>[^\n]*|\"[^\"\n]{0,500}\"|“[^“”\n]{0,500}”|「[^「」\n]{0,500}」|`[^`\n]{1,200}`"
    r"|(?<!\w)'[^\n]{1,200}?'(?!\w)"
)
_READ_CHARS = 100_000  # Of a longer turn the ends are read, and far less than that is stored.
_STAND_IN = r"\[off the record: ([a-z ]+)\]"

_JUST_SAID = (
    r"(?:what|anything|everything) i(?:'ve| have)? (?:just )?(?:said|told you|wrote|written|shared|mentioned|typed)"
    r"(?: (?:earlier|before|above|just now))?"
    r"|(?:my|the|that) (?:last|previous) (?:message|remark|thing i said)|the above"
)
_TO_COME = r"what(?: i'm| i am) (?:about|going) to (?:say|tell you|share)|what i say next|(?:my|the|this) next \w+"
_TALK = r"(?:this|our) (?:whole |entire )?(?:conversation|chat)"
_WORDS = (
    rf"(?:(?:any|all|none) of )?(?:{_JUST_SAID}|{_TO_COME}|{_TALK}|the following|what follows|anything(?: i say)?"
    r"|what i'm (?:telling you|saying|sharing)"
    r"|(?:this|that|these)(?: (?:one|part|bit|message|exchange|info|information|details?))?|it)"
)
_STORE = r"(?:remember|memori[sz]|sav|stor|record|log|keep|retain|not|writ|jot|put|add|commit to memory)(?:e|g?ing)?"
_KEEP = r"(?:remember|memori[sz]|sav|stor|record|log|keep|retain|not|hold on ?to)(?:e|g?ing)?"
_STORED = r"(?:remembered|memori[sz]ed|saved|stored|recorded|logged|retained|kept|noted|written down)"
_MEMORY = r"(?:(?:your|long-term) (?:\S+ )?(?:memory|memories|notes|records?|journal|logs?)|memsvc)\b"
_END = (
    r"(?= ?(?:(?!\.\w)[^\w\s'/_-]|$|- |--)| (?:please|pls|but|though|anywhere|at all|ok|okay|because|thanks|i|my"
    r"|about (?:me|my)"
    r"|for (?:later|now|the future)|from (?:now|here|this)|until|either)\b)"
)
_INTO_MEMORY = rf"\b(?:(?:in|into|to|on) {_MEMORY}|to (?:memory|notes){_END})"
_OUT_OF_MEMORY = rf"\b(?:out of|off) (?:{_MEMORY}|the (?:record|books|notes|journal|logs){_END})"
# "I don't remember this" orders nothing.
_NO_SUBJECT = "".join(rf"(?<!\b{word} )" for word in ("i", "we", "they", "it", "why", "really", "still", "honestly"))
_DO_NOT = (
    rf"(?:{_NO_SUBJECT}(?<!^you )(?<!i just )\b(?:don'?t|do not|never)"
    r"|\b(?:no need to|(?:you|please|let's|to) not(?: to)?|not to|you (?:didn't|shouldn't|mustn't|won't|needn't)"
    r"|you (?:should|must|need) not|(?:don't|do not) (?:want|need) you(?: to)?|you don't (?:need|have) to"
    r"|stop|avoid|refrain from))(?: (?:ever|actually|bother|go))?"
)
_THING = (
    r"\b(?:file|token|cache|buffer|variable|value|result|output|response|request|image|draft|config|field|record|row"
    r"|object|data|error|hash|key|script|change|setting|state|session|code|edit|work)s?\b"
)
_ENGLISH = (
    # Whatever else follows, unless it names a thing to save or a place for it.
    rf"{_DO_NOT} (?:save|store|record) (?=(?:this|that|my) (?!"
    rf"[^,;:]{{0,30}}{_THING}|(?:\S+ )?(?:in|into|to|as|on|yet)\b))",
    rf"\b(?:not|n't) something (?:you should|for you to|to|i want you to) {_KEEP}{_END}|\bfor your (?:ears|eyes) only",
    rf"\b(?:{_WORDS} not|nothing (?:\w+ ){{1,3}}(?:should|must|is to)) be {_STORED}{_END}",
    r"\bdon'?t tell any(?:one|body)",
    rf"{_DO_NOT} {_KEEP} (?:{_WORDS}{_END}|that (?:i|my|we|our|he|she)\b|{_JUST_SAID}|{_TO_COME})",
    rf"{_DO_NOT} (?:{_STORE} {_WORDS} down|(?:write|note|jot) down {_WORDS}){_END}",
    rf"{_DO_NOT} (?:make|take|keep) (?:a |any )?(?:notes?|record|memory)(?: (?:of|on|about) {_WORDS})?{_END}",
    rf"{_DO_NOT} (?:{_STORE}|commit|include) (?:{_WORDS} {_INTO_MEMORY}|(?=[^.!?]{{0,60}}{_INTO_MEMORY}))",
    rf"(?:^|\bplease |[(\[])(?:(?:don'?t|do not) (?:remember|memori[sz]e|record|store|log)"
    rf"|stop (?:remembering|recording)){_END}",
    rf"\b(?:don'?t|do not) want {_WORDS} (?:to be |being )?(?:{_STORED}{_END}|(?:in|on) (?:{_MEMORY}|(?:the )?record))",
    rf"\b{_WORDS}(?: (?:should|must|is|are)(?: not|n't| never)|'s not| doesn't need"
    rf"| needn't)(?: to)? be {_STORED}{_END}",
    rf"\bnone of this (?:should be|gets|is to be) {_STORED}"
    rf"|\b{_WORDS} (?:shouldn't|should not|doesn't) go in\w* {_MEMORY}",
    rf"\b(?:keep|leave|stays?) (?:{_WORDS} {_OUT_OF_MEMORY}|(?=[^.!?]{{0,40}}{_OUT_OF_MEMORY}))",
    rf"\b(?:keep|leave) {_WORDS} (?:out of (?:the )?memory|confidential|(?:a )?secret|to yourself){_END}",
    rf"\bkeep (?:this|that) private{_END}|\bnot for (?:{_MEMORY}|the record{_END})",
    rf"(?:^|[^\w ] ?|\b(?:is|'s|stays?|go|going|talk|speak|strictly|but|this|something) )off[- ]the[- ]record{_END}",
    r"^off[- ]the[- ]record\b|\b(?:this|that)'s off[- ]the[- ]record|\bbetween (?:you and (?:me|i)|ourselves)\b",
    rf"(?:^|\b(?:just|stays?|this|that|is|it|strictly) )between (?:the two of )?us{_END}",
    rf"(?:^|\b(?:this|you|strictly) )in (?:strict )?confidence{_END}|^\W?(?:confidential(?:ly)?|private(?!\]))[:,\]]",
    rf"\b(?:this|the following)(?: is|'s) (?:\w+ly )?(?:private|confidential){_END}",
    rf"{_NO_SUBJECT}(?<!n't )(?<!dont )(?<!not )(?<!never )\bforget (?:{_JUST_SAID}|{_TALK}"
    r"|(?:that )?i (?:ever |just )?(?:said|told|mentioned)|this after)",
    rf"\b(?:erase|delete|remove|wipe|strike|drop) {_WORDS} from (?:{_MEMORY}|the record{_END})",
    r"\bpretend (?:that )?i (?:never|didn't) (?:said|say|told|tell|mention)",
)
_THIS_ZH = (
    r"(?:[这這那](?:[个個些]|件?事|[句段条條][话話]?|次?(?:对话|對話|聊天))"
    r"|(?:我?[刚剛][才刚剛]?|上面|以上|下面|接下来)[说說]?的?(?:话|內容|内容)?)"
)
_NOT_ZH = r"(?<![我分特区识级类性告])(?:[别別]|不要|不用|不必|不许|不准|无需|[请請]?勿)(?:再|帮我|给我)?"
_KEEP_ZH = r"(?:[记記](?:住|[录錄])?|保存|存[储儲]?|[储儲]存)(?:下[来來]?|起来)?"
_INTO_MEMORY_ZH = r"[存写寫记記放加][进進到入在]你?的?(?:[记記][忆憶]|笔记)"
_END_ZH = r"[了啊哦吧呀哈]?(?=\W|$|我)"
_OTHER_LANGUAGES = (
    rf"{_NOT_ZH}(?:[记記](?:住|[录錄])?下[来來]?|[记記]住?|{_KEEP_ZH}{_THIS_ZH}|把{_THIS_ZH}{_KEEP_ZH}){_END_ZH}",
    rf"(?:^|，|{_THIS_ZH}，?)(?:[就你请請也先都]|千万){{0,3}}{_NOT_ZH}{_KEEP_ZH}{_END_ZH}",
    rf"{_NOT_ZH}(?:(?:把{_THIS_ZH})?{_INTO_MEMORY_ZH}|(?=把.{{1,20}}{_INTO_MEMORY_ZH}))|不[想希]望?[让被]?你{_KEEP_ZH}",
    rf"忘[掉了记]我?[刚剛][才刚剛]|{_THIS_ZH}[请要]?保密|[请替帮]我?保密|当我没说|私下(?:跟你|和你)?说",
    r"(?:記録|記憶|メモ)(?:は|を|に)?(?:しないで|残さないで)|覚え(?:ないで|なくて)"
    r"|(?:これ|この[話こ]と?|今の話?)[はを]保存しないで",
    r"オフレコ|ここだけの話|(?:기억|기록|메모)하지 ?(?:마|말)|(?:이건|이거|이것은|이 내용은?) 저장하지 ?(?:마|말)"
    r"|오프 ?더 ?레코드|비밀인데",
    r"\b(?:merke? dir|speichere?|notiere?(?: dir)?) (?:bitte )?(?:das|dies|es) (?:hier |aber |bitte )*nicht\b",
    rf"(?:^|\b(?:das|dies|bitte) )nicht (?:speichern|merken|notieren|aufschreiben){_END}"
    r"|\b(?:bleibt|nur|ganz) unter uns\b",
    r"\bschreib das (?:bitte )?nicht auf|\bvergiss,? was ich (?:gerade|eben)|\bim vertrauen\b",
    r"\bno (?:lo (?:guardes|recuerdes|anotes)"
    r"|(?:guardes?|recuerdes?|anotes?|registres?|memorices?) (?:nada de )?(?:esto|eso|lo que))\b",
    r"\b(?:quede|queda|aquí) entre nosotr[oa]s|\bextraoficialmente|\b(?:reste|juste) entre nous"
    r"|\b(?:fica|só|cá) entre nós",
    r"\b(?:ne (?:le )?|n')(?:retiens|retenez"
    rf"|(?:enregistre|mémorise|note|garde|sauvegarde)z?) pas(?: (?:ça|cela|ceci|ce que)\b|{_END})",
    r"\bnão (?:salv|guard|grav|anot|memoriz|registr|lembr)es? (?:d?is[st]o|o que)\b",
    r"\bnon (?:salvar|memorizzar|ricordar|registrar|annotar)(?:lo|e (?:quest[oa](?! \w)|quello che|ciò))"
    r"|\b(?:resti|resta|rimanga) tra noi",
    r"\b(?:onthoud?|bewaar|sla) (?:dit|dat) (?:\w+ )?niet\b|\bspara inte det(?:ta| här)"
    r"|\bnie (?:zapisuj|zapamiętuj) tego",
    r"\bне (?:запоминай(?:те)?|запам'ятовуй|(?:сохраняй|записывай|зберігай|записуй)(?:те)? (?:это|це|то, что))",
    r"\bэто не (?:сохраняй|записывай)|\bмежду нами[,:]|\bне для (?:записи|протокола)",
    r"\bbunu (?:kaydetme|hatırlama|not alma)\b|\bjangan (?:simpan|ingat|catat) ini"
    r"|\bđừng (?:lưu|ghi nhớ|ghi lại) (?:điều|cái|chuyện) này",
    r"لا (?:تحفظ|تسجل|تتذكر) (?:هذا|ذلك)|אל (?:תשמור|תזכור) את זה|(?:याद|सेव) (?:मत|न) (?:रख|कर)|อย่า(?:จำ|บันทึก)",
)
_REQUEST = "|".join((*_ENGLISH, *_OTHER_LANGUAGES))
# In "edit the file but don't save it", the sentence itself says what "it" is.
_ABOUT_A_THING = rf"{_THING}.*\b(?:save|store|log|keep|record) it$"
_WHOLE_TALK = rf"{_TALK}|[这這]次?段?(?:对话|對話|聊天)"
_REACHES = {
    BEFORE: rf"{_JUST_SAID}|\bi (?:ever |never |just |didn't )?(?:said|say|told you|mentioned) (?:that|it|anything)\b"
    r"|[刚剛][才刚剛]|上面|以上|当我没说|さっき|今の|방금|was ich (?:gerade|eben)|acabo de|viens de|acabei de|appena"
    r"|только что",
    EARLIER: _WHOLE_TALK,
    NEXT: rf"{_TO_COME}|下面|接下来",
    ONWARD: rf"{_WHOLE_TALK}|(?:record|anything|say|ing|this),? (?:from (?:now|here|this point)|until i|for now)"
    r"|from (?:now|here)(?: on)?,? .{0,30}(?:off.the.record|anything)|\bgo(?:ing)? off.the.record"
    r"|stop (?:remembering|recording)\W*$"
    r"|从现在(?:起|开始)|ここから|ab jetzt",
}
_RESUMES = (
    r"\b(?:back|now|we're|we are) on[- ]the[- ]record|^on[- ]the[- ]record\b|\bend (?:of )?off[- ]the[- ]record"
    r"|\b(?:can|may|start|resume) (?:remember|sav|record)\w* (?:\w+ )?again|\bresume (?:remembering|recording|saving)"
    r"|可以(?:继续|重新|开始)?[记記]|(?:恢复|继续)[记記]|記録を再開|wieder (?:speichern|merken)"
)
_FILLER = (
    r"\b(?:oh|ok|okay|actually|wait|sorry|please|pls|thanks|thank|though|and|but|hey|btw|also|just|can|could|would|you"
    r"|i|i'd|rather|prefer|we|let's|is|this|that|bitte|por favor|пожалуйста)\b|对了|谢谢|[请哦]|ください|[\W_]"
)


def without_private(text: str, placeholder: str = PRIVATE) -> str:
    """Less what stands between the tags. One that is never closed covers the rest."""
    kept, position, depth = [], 0, 0
    for tag in re.finditer(_TAG, text):
        if tag[1] == "":
            kept += [] if depth else [text[position : tag.start()], placeholder]
            depth += 1
        elif tag[1] and depth:
            position, depth = tag.end(), depth - 1
    return "".join(kept) + ("" if depth else text[position:])


def stand_in(reach: Reach) -> str:
    """It makes the same request as the turn that it replaces, and has none of its words."""
    return f"[off the record: {' '.join(sorted(reach))}]"


def reach_of(text: str) -> Reach:
    """Empty unless the text asks not to be stored."""
    if known := re.fullmatch(_STAND_IN, text):
        return frozenset(known[1].split())
    said = _sentences(text)
    asking = [sentence for sentence in said if _asks(sentence)]
    if not asking:
        return frozenset()
    reach = {name for name, pattern in _REACHES.items() if any(re.search(pattern, one) for one in asking)}
    if not reach and not re.sub(_FILLER, "", " ".join(_request().sub(" ", one) for one in said)):
        # With nothing of its own to hide, it announces something or else takes something back.
        announces = re.search(r"(?i)[:：]\s*$|following|follows|^\W*off.the.record", text)
        reach = {NEXT if announces else BEFORE}
    return frozenset({THIS, *reach})


def resumes(text: str) -> bool:
    """Whether it ends a stretch that was off the record."""
    if known := re.fullmatch(_STAND_IN, text):
        return ONWARD not in known[1].split()
    return any(re.search(_RESUMES, sentence) for sentence in _sentences(text))


def _asks(sentence: str) -> bool:
    ends = (found.end() for found in _request().finditer(sentence))
    return any(not re.search(_ABOUT_A_THING, sentence[max(end - 200, 0) : end]) for end in ends)


def _sentences(text: str) -> list[str]:
    """In lower case, and less what is quoted, since a request there is not the speaker's."""
    own = re.sub(_QUOTED, " x_ ", ends_of(text, _READ_CHARS).replace("’", "'")).replace("*", "").lower()
    return [" ".join(part.split()) for part in re.split(r"\n|(?<=[.!?])\s|(?<=[。！？])", own)]


@cache
def _request() -> re.Pattern[str]:
    """It is slow to compile, and most processes never need it."""
    return re.compile(_REQUEST)
