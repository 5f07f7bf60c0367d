"""The English and Chinese words by which a user marks something as lasting, or as not meant to last."""

import re

from memsvc.api.results import EntryType


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_RELATIVE = (
    r"(?:wife|husband|partner|(?:girl|boy)?friend|son|daughter|kid|child(?:ren)?|mother|father|m[ou]m|dad|parent|sister"
    r"|brother|grand\w+|boss|manager|dog|cat)s?"
)
_RELATIVE_ZH = "(?:老婆|老公|妻子|丈夫|爱人|[男女]朋友|儿子|女儿|孩子|[爸妈哥姐弟妹]{1,2}|父母|[父母]亲|老板|[猫狗])"
_WORDS = r"(?:[\w'./-]+ ){1,4}"
_ADVERB = "(?:(?:also|really|still|only|usually) )?"
_VALUE = r"(?:called|named|every|port|(?-i:[A-Z]\w+)|[\d`$€£~/][^\s%]*)(?![\w%])"
# Not "never saw", "always fails" or "never mind", which order nothing.
_ORDER = r"(?!(?:mind|been|seen|heard|had|said|got|saw|was|did|thought|a|the|\w+[^e]ed|\w+[^su]s|\w{3,}ing)\b)\w"

OPENER = _cue(
    r"(?:(?:ok(?:ay)?|so|oh|and|but|also|btw|by the way|fyi|for context"
    r"|note that|anyway|pls|please|actually)\b[,:]? +"
    r"|(?:yes|yeah|no|great|good|thanks|note|context|important|correction)[,:] +"
    r"|(?:对了|另外|其实|不过|但是|请|那就)[，：]?|(?:好的?|嗯|哦|行|还有|注意)[，：])*"
)
CLAUSE_BREAK = _cue(r"(?:[,;:] | [-\u2013] | ?— ?| (?=(?:but|so|and) ))|[，；：]")

# Anywhere in a sentence, these say that it holds beyond the job in hand.
FROM_NOW_ON = _cue(
    r"\b(?:from (?:now|here) on|going forward|(?:in|for) (?:the )?future(?=,| please| always| don't|[.!]?$)|as a rule"
    r"|(?:standing|hard|one) (?:rule|preference)|rules? (?:for (?:this|the|you)|here)"
    r"|(?:in|for) (?:all|any of|every) (?:(?:my|our) )?(?:repo|project|session)s?|not just (?:this|today|now)"
    r"|(?:anything|everything) you (?:write|send))\b"
    r"|(?:从?今以?后|从现在[起开]|(?:^|[，；])(?:以后|往后)(?=.*(?:都|别|不要|一律|先|统一|用|必须))|以后都|规矩)"
)
# The rest are matched at the start of a clause.
REMEMBER = _cue(
    r"(?:(?:(?:can|could) you |i want you to |(?:a|one) thing to |worth )?(?:please )?"
    r"(?:remember(?:ing)?|(?:keep|bear) in mind|make a note)(?: this)?"
    r"(?: for (?:later|next time|the future))?(?: that\b|[:,]| [-—]|(?= (?:i|my|we|our)\b)|(?=[.!]?$))"
    r"|for (?:future reference|the record)[,:]?"
    r"|(?:你要?|帮我|给我)?记(?:住|一下|下来)(?![了吗没])(?:这个|这一点)?[，：]?) *"
)
KINDS: dict[EntryType, re.Pattern[str]] = {
    "task": _cue(r"remind me to \w|(?:记得|[^，]{1,6}前)?提醒我(?!一下)"),
    "decision": _cue(
        rf"(?:we|the team)(?:'ve| have| has)? {_ADVERB}(?:decided|chose|settled on|agreed (?:to|on|that))\b"
        r"|(?:final )?(?:decision(?: made)?|decided|(?:.{1,12} )?settled(?: then)?)[:,] "
        r"|(?:we're|we are|we'll) (?:go|going|stick|sticking|staying) with "
        r"|(?:i(?:'ve| have)? (?:decided|chose)|let's (?:use|go with)"
        r") .*\b(?:because|since|over|rather than)\b"
        r"|(?:我们|咱们|团队|会上|最[终后])(?:已经|最[终后])?(?:决定(?!了?[。权])|[敲商]定)|.{2,12}定[为在]"
        r"|(?:.{0,12}[^搞确一绑固锁设])?定了[，：]?[^。]{4}|(?:我?决定|就[用选定]).+因为"
    ),
    "preference": _cue(
        rf"(?:(?:you|we) (?:should |must )?|i want you to )?(?:always|never|(?:don't|do not) ever) {_ORDER}"
        r"|i (?:always|never) (?:want|use|eat)\b|.{3,40} (?:is|are) off.limits"
        rf"|(?:i|we) {_ADVERB}(?:prefer|can't stand|(?:don't|do not) (?:eat|drink))\b|call me (?-i:[A-Z])"
        r"|(?:whenever|every time) (?:you|i ask|i say)\b.+, |(?:don't|do not|no) .+\bever\b"
        r"|(?:don't|do not) .+ without (?:asking)|(?:the|our|my) (?:\w+ )?(?:rule|policy) is"
        r"|(?=.*\bin this (?:repo|codebase|project)\b).*\b(?:always|never|we)\b"
        r"|我(?:个人|一直|比较|更)+不?喜欢(?![你这那第])|我(?:偏好|习惯|不[吃喝]|从来?不|只用)|叫我.{1,6}就"
        r"|[^，]{0,12}(?:一律|永远(?:不要|别))|每次[^，]{0,16}(?:都[要得先给]|必须)"
    ),
    "fact": _cue(
        rf"(?:i|we) {_ADVERB}(?:live (?:in|with|at|near)|work (?:at|for|as|from|nights)|(?:was|were) born"
        r"|moved to (?-i:[A-Z]))"
        r"|i(?:'m| am) (?:\w+ly )?(?:allergic|vegan|vegetarian|diabetic|\w+[ -]intolerant"
        r"|based in|\d+ years old|an? (?!bit|little)(?:[\w-]+ ){0,2}\w{2,}(?:er|or|ist|ian|ent|rse|ect)\b)"
        rf"|(?:i|we) have (?:an?|two|three|\d) (?:[\w-]+ )?(?:{_RELATIVE}|allergy)\b"
        rf"|(?:my|our) {_RELATIVE},? (?:\(?(?-i:[A-Z])\w+[,)]? )?(?:lives?|works|runs|uses|can't"
        rf"|doesn't eat|has an?|is (?:allergic|vegan|vegetarian|diabetic|an?|{_VALUE}))\b"
        r"|(?:my|our) (?!(?:\w+ )?(?:guess|question|goal|plan|task|code)s? )"
        rf"{_WORDS}(?:(?:is|are) (?:(?:at|on|in) )?{_VALUE}|(?:runs?|lives?|is hosted|starts) (?:on|in|at) |uses )"
        rf"|my name(?:'s| is) |{_WORDS}(?:is (?:hosted|owned by|on port)|(?:runs|listens) on port|owns the) "
        rf"|the (?:staging|prod\w*) {_WORDS}(?:is (?:(?:at|on|in) )?{_VALUE}|(?:runs|lives) (?:on|in|at) )"
        rf"|we {_ADVERB}(?:use (?!the|an?\b)|(?:deploy|ship) (?:on|to|from|every|with) |run on )"
        r"|(?!t?here\b)(?-i:[A-Z])\w+(?: \w+)? is (?:my|our) \w"
        rf"|我(?:们|家|的)?{_RELATIVE_ZH}?(?:住在?(?!院)|叫(?![你了他她])|老家|今年.{{1,3}}岁|是做"
        r"|在[^，]{1,12}(?:工作|上班|[当做].{1,5}[师员理])|是[^，]{0,10}(?:[师员生人]|经理)(?:[，。]|$))"
        rf"|我?(?:家|的)?{_RELATIVE_ZH}(?:[^，]{{0,7}}(?:岁|住在|生日是)|叫(?!我)|有.{{1,4}}病|不能?吃)"
        r"|[^，]{0,6}对[^，]{1,8}过敏|(?:我的|我们|咱们)[^，]{0,12}(?:叫|部署在|跑在|用的是|(?:名字?|生日|号)是)"
    ),
}

# Any of these spoils a sentence.
QUESTION = _cue(
    r"(?:(?:can|could|would|will|do|did) (?:you|we|i)|(?:what|how|why|where|which|who)(?:'s| \w+)|is (?:it|there))\b"
    r"|.*(?:[吗呢][。！]?$|是不是|能不能|要不要|怎么|为什么|哪[个里些]|多少)"
)
UNREAL = _cue(
    r"^(?:if|unless|say|once)\b"
    r"|\b(?:what if|suppos(?:e|ing)|imagine|pretend|assum(?:e|ing)|let's say"
    r"|for example|maybe|perhaps|probably|might|would|i (?:think|guess|wish)|not sure|whether|used to|kidding"
    r"|says|said|thinks)\b|如果|假[如设装]|要是|万一|比如|也许|可能|好像"
    r"|不确定|开玩笑|[他她听据]说|本来|以前"
)
PASSING = _cue(
    r"\b(?:for now|right now|at the moment|today|tonight|tomorrow|yesterday|temporar\w+|until|yet"
    r"|this (?:time|once|morning|week|task|session|chat|run|step|review|pr|one)"
    r"|in \w+ (?:minutes|hours))\b|暂时|临时|先别|先不|[今明昨][天晚]|这[次回周轮]|本次|刚才|为止|分钟后"
)
TROUBLE = _cue(
    r"\b(?:fail(?:s|ed|ing)|broke|broken|crash\w*|errors?|wrong|down|missing|not working)\b"
    r"|报错|失败|挂了|不对"
)
# What is pointed at lies outside the sentence.
POINTS_BACK = _cue(
    r"^(?:it|that|this|these|those|they|s?he|her|his|their)\b"
    r"|^(?:[\w']+ ){1,4}(?:it(?! is,)|them|him|these|those"
    r"|(?:this|that)(?= ?(?:[,.!]|$|(?:is|way|again|one|for|in|to|a lot)\b)))\b"
    r"|\b(?:option \w|the (?:first|second|third|last|other) (?:one|option)|the (?:former|latter|following|same)|above"
    r"|your (?:suggestion|plan|approach))\b"
    r"|^[他她它这那](?!个?(?:项目|仓库))|^[^，]{0,8}(?:它|[这那](?:样|么|种|个(?!项目|仓库)))"
    r"|方案 ?[一二三A-C\d]|第[一二三][个种]|上面|如下"
)
ORDER = _cue(
    r"(?:(?:now|just|then) )?(?:help|fix|add|write|make|find|check|give|show|tell|look|run|go ahead)\b"
    r"|帮我|给我(?:写|找|推荐)"
)
REASON = _cue(r"(?<=.{12})\b(?:because|since|otherwise)\b|，(?:因为|不然|否则)")
EXPLAINS = _cue(r"(?:because|otherwise|(?:the )?reason|it|they|she|he|that's)\b|因为|原因是|不然|否则|[他她它]")
NEW_SUBJECT = _cue(r"(?:also|anyway|and|btw|by the way|now|next|ok|okay|let's)\b|另外|对了|还有|现在|谢|请|把")
ROLE_PLAY = _cue(r"^(?:you are (?:an?|the) |act as |#{1,3} |你是一[个名位])|role-?play|\bin character\b|扮演")

# Taking back: what came just before, or whatever the sentence shares its words with.
RETRACTS = _cue(
    r"(?:(?:oh|sorry|wait|actually|no),? )*(?:just kidding|jk\b|(?:scratch|forget|ignore) (?:that|what i)"
    r"|never ?mind|i take that back|i meant(?! to)|correction\b|no,? wait|wait,? no|actually,? no\b|make that \S+$"
    r"|on second thought|is (?:that|this) (?:true|right|correct))"
    r"|(?:哦|啊|抱歉)?，?(?:不对|我?[说记]错了|我?开玩笑|算了|当我没说|更正|这是真的吗)"
)
LIFTS = _cue(
    r"\b(?:actually|instead|after all|no longer|any ?more|changed? (?:my mind|of plans?)|forget|ignore|cancel\w*"
    r"|lift(?:ed|ing)?|drop(?:ped|ping)?|switch\w*|moved|revert|you (?:can|may)|(?:fine|ok|okay) to"
    r"|go ahead|already|correction|i was wrong)\b"
    r"|改[成为用回到]|换[成回]|不再|取消|算了|不用.{0,12}了|可以.{0,12}了|还是|搬|已经|[说记]错"
)

# These erase a turn, so only an order at the start of a clause counts, and never "I don't remember this".
_DO_NOT = r"(?:^|[,;:(] ?|\b(?:please|but|you to) )(?:(?:and|oh|just) )*(?:don't|do not|never|not)"
_END = r"(?= ?(?:[:,;.!)—]|- |$|please\b))"
_JUST_SAID = r"(?:what i (?:just )?(?:said|told you|wrote)|my (?:last|previous) message)"
_DO_NOT_ZH = "(?:别|不要|不用|不许)"
OFF_THE_RECORD = _cue(
    rf"{_DO_NOT} (?:remember|memori[sz]e) (?:any of )?(?:this|that|it|{_JUST_SAID}){_END}"
    rf"|{_DO_NOT} (?:save|store|record|keep) {_JUST_SAID}{_END}"
    rf"|{_DO_NOT} (?:save|store|keep|put|add|write) (?:any of )?(?:this|that|it|{_JUST_SAID}) (?:(?:in|into|to) your"
    rf"|to) (?:memory|notes){_END}|(?:^|[,;(] ?|\b(?:this|that)(?: is|'s| stays)? )off the record{_END}"
    rf"|(?<!我){_DO_NOT_ZH}记(?:住|录|下来?)?(?:这(?:个|些|件事|[句段]话?)|我?刚[才刚]?说?的(?:话|内容)?)(?=[，。：！]|$)"
    rf"|(?:这(?:个|些|件事|[句段]话?)|刚[才刚]?说?的(?:话|内容)?)，?[就你请]?{_DO_NOT_ZH}记(?:住|录|下来?)?了?(?=[，。：！]|$)"
    rf"|{_DO_NOT_ZH}(?:把.{{1,8}})?[存写记][进到入]你?的?记忆"
)
TURN_BEFORE = _cue(rf"{_JUST_SAID}|刚[才刚]?说?的")
