"""How English marks what is worth keeping."""

from memsvc.capture.cues import Cues, cue

_WE = r"(?:i|we)"
_WE_ARE = r"(?:i'?m|i am|we're|we are)"
_ADVERB = r"(?:(?:\w+ly|also|just|still|all|both|now|only|always|never|already|do|kinda|much|often|even) ){0,2}"
_DAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_MONTH = r"(?:jan|feb|march|apr|may|june|july|aug|sept|oct|nov|dec)[a-z]*"
_LATER = (
    rf"(?:tomorrow|later|tonight|{_DAY}|next \w+|this (?:week|month)\w*|at some point|eventually|(?:the )?end of"
    rf"|(?:by|before|until|after) (?:the )?\w+|in {_MONTH})"
)
_PEOPLE = (
    r"(?:wife|husband|partner|spouse|(?:girl|boy)?friend|fianc\w+|son|daughter|kids?|child(?:ren)?|twins|baby|mum|mom"
    r"|mother|dad|father|parents|sister|brother|grand\w+|aunt|uncle|cousin|niece|nephew|boss|manager|colleague"
    r"|coworker|landlord|doctor|dentist|advisor|supervisor|teacher|roommate|neighbou?r|client|dog|cat|puppy)"
)
_ACTIONS = (
    r"(?:add|answer|ask|book|build|call|change|check|clean|commit|compare|continue|convert|copy|create|delete|deploy"
    r"|do|draft|draw|edit|explain|find|finish|fix|format|generate|get|give|go|grab|have|help|hold|implement|include"
    r"|install|keep|leave|let|list|look|make|merge|move|open|pick|print|pull|push|put|read|remove|rename|reply|rerun"
    r"|restart|revert|review|rewrite|run|save|schedule|search|see|send|set|shorten|show|skip|start|stop|suggest"
    r"|summari[sz]e|switch|take|tell|translate|try|turn|update|use|wait|walk|write)"
)
_STATES = (
    r"(?:is|are|isn't|aren't|has|have|runs?|uses?|lives?|works|owns?|costs?|takes?|needs|requires?|supports?|goes|go"
    r"|expires?|renews?|starts?|ends?|opens|closes|happens?|meets?|belongs?|depends?|listens?|sits?|gets|lasts"
    r"|can't|cannot|doesn't|only \w+s|must|(?:moved|changed|switched|renamed) (?:from|to))"
)
_ALWAYS = (
    r"(?:from (?:now|here) on|going forward|in (?:the )?future|by default|as a rule|rule of thumb|every time|each time"
    r"|whenever|at all times|no matter what|under any circumstances|house rule|ground rule|standing rule)"
)
_LEFT_TO_DO = (
    r"\b(?:to-?dos?\b(?! list)|(?:is|are)(?: not|n't) (?:done|finished|implemented|covered)|action items?"
    r"|still (?:\w+ )?(?:needs?|ha(?:ve|s) to|to (?:do|be)|open|pending|outstanding"
    r"|missing|owe|left|gotta)\b|(?:remaining|outstanding|open) (?:work|tasks?|items?|steps?)|left to do|yet to\b"
    r"|(?:what(?:'s| is)|things?|items?) (?:still )?(?:left|remaining)|what remains|remains? (?:to be|open)"
    r"|(?:remaining|follow[- ]?ups?|next steps?|pending|not (?:yet )?done(?: yet)?|for later)(?::| is| are)"
    r"|(?:haven'?t|hasn'?t|have not|has not) (?:yet |.{3,80} yet\b)|(?:is|are)(?: not|n't) (?:done|\w+ed) yet"
    rf"|(?:needs?|ha(?:ve|s)) to (?:be )?\w+ .{{0,80}}\b(?:by|before) (?:the )?(?:{_DAY}|release|launch|\d))"
)
_OWN_DECISION = (
    rf"\b{_WE}(?:'ve| have)? {_ADVERB}(?:decided|chose|chosen|opted|settled on|went with|agreed|picked(?! up)"
    r"|ruled out)\b"
    rf"|\b(?:decision|decided|agreed|verdict|final call)(?::| is| was| to| on)|^(?:went with|chose|settled on|opted)\b"
    rf"|\b{_WE_ARE} (?:going|sticking) with\b|\b{_WE}(?:'ll| will)? \w+ .{{2,80}}(?:instead of|rather than) .*"
    r"\b(?:because|since|so)\b"
)

ENGLISH = Cues(
    user="User: ",
    assistant="Assistant: ",
    opener=cue(
        r"(?:(?:ok(?:ay)?|oh|ah|ugh|hm+|um|so|and|but|also|plus|anyway|btw|fwiw|fyi|lol|haha|yeah|yes|yep|nah|hey|hi"
        r"|actually|honestly|alright|by the way|for (?:context|the record|reference)|just so you know|heads up"
        r"|one more thing|(?:please )?(?:remember|note|keep in mind|bear in mind) that)\b[\s,:!.—–-]+"
        r"|(?:no|nope|well|right|great|good|cool|nice|fine|sure|thanks|perfect|sorry|wait|note|remember|correction"
        r"|update|got it|found it|good news|sounds good|keep in mind)(?: but |\s?[,:—–-]\s+))+"
    ),
    clause_break=cue(r"[,;:] +| [—–-]+ |—| (?=(?:but|so|because|since|though|and (?:i|we|my|our|the|never|always)) )"),
    question=cue(
        r"(?:(?:what|who|where|when|why|how|which)(?:'s|s| (?:\w+ )?(?:is|are|was|were|do|does|did|can|should|would"
        r"|about|to))|(?:can|could|would|will|should|shall|did|does|is|are) (?:you|u|i|we|it|there|this|that|the|my)"
        r"|do (?:you|i|we)|any (?:idea|thought|chance|tip|suggestion)s?)\b(?! (?:left|remaining))"
    ),
    unreal=cue(
        r"^(?:if|what if|suppose|supposing|imagine|say|let's say|assuming|pretend|in theory)\b|\b(?:hypothetical\w*"
        r"|maybe|perhaps|might|probably|possibly|someday|i wish|i wonder|i guess|i suspect|not sure|no idea|kidding"
        r"|could (?:be|have)|may (?:be|have)|would(?:'ve| have| be)|thinking (?:about|of)|considering|tempted|toying"
        r"|(?:haven'?t|not) (?:yet )?decided|undecided|my guess|i doubt)\b"
    ),
    request=cue(
        rf"(?:(?:please|pls|now|just|then|first|quickly) )*(?:{_ACTIONS}\b(?! (?:\w+ (?:is|are)|{_STATES})\b)|let'?s\b)"
        rf"|{_WE}(?: just)? (?:need|want|would like)\b|i'd (?:like|love)\b|(?:please|pls)\b"
    ),
    dangling=cue(
        r"(?!that(?:'s| is) the \w+:)"
        r"(?:it(?!(?:'s| is)? (?:turn(?:s|ed) out|important))|its|that|thats|they|those|these|which|he|she|his|her"
        r"|their"
        r"|both|either|same|this(?! (?:repo|project|codebase|team|app|service|machine|laptop|company|house|year)))\b"
        r"|(?:let'?s|we'll|i'll|i|we|go) (?:\w+ ){0,2}(?:it|that|this|them|those|the (?:first|second|third|last"
        r"|other|former|latter)|option \w)(?: one| option| idea| plan| then)*(?:[,.!]|$| because| since)"
    ),
    third_person=cue(r"(?:he|she|his|her|they)\b"),
    person=cue(rf"\b(?:my|our) (?:\w+ )?{_PEOPLE}\b"),
    speaker=cue(r"\b(?:i|im|me|my|mine|we|us|our|you|your|let'?s)\b"),
    reason=cue(r"\b(?:because|since|so that|that way|otherwise|the reason|main reason|cuz|'cause)\b"),
    task=cue(
        rf"{_LEFT_TO_DO}|\b(?:remind me (?:to|about|on|tomorrow|next|in|at)|reminder(?::| to)|note to self"
        r"|(?:don'?t|do not|mustn't|can't) (?:let me )?forget to|remember to|on (?:my|the) (?:list|backlog)"
        rf"|{_WE}(?:'ve|'ll)? {_ADVERB}(?:have to|got to|gotta|must|owe"
        r"|promised)\b(?! (?:say|admit|go\b|run\b|leave\b|ask\b))"
        rf"|(?:{_WE}(?:'ll)? {_ADVERB}|someone |^)(?:needs? to|have to|gotta|should|must) (?!go\W|know|understand"
        r"|get to|see)"
        rf".*\b{_LATER}|{_WE}(?:'ll| will) \w+ .*\b{_LATER}|(?:is|are) due\b|due (?:on|by|{_DAY}|next|tomorrow)"
        rf"|(?:leave|park|defer|postpone|revisit|come back to|punt) .*\b{_LATER}"
        rf"|needs? (?:to be \w+|\w+ing) .*\b{_LATER}|{_WE} (?:also|really) need to"
        r"|need to (?:call|book|pay|renew|email|send|cancel|order|buy|submit|return|file|schedule|sign|register"
        r"|apply)\b)"
    ),
    left_to_do=cue(_LEFT_TO_DO),
    done=cue(
        r"\b(?:done|finished|completed|fixed|added|sent|paid|booked|merged|shipped|renewed|ordered|submitted|wrote"
        r"|written|updated|removed|deleted|rotated|called|emailed|bought|filed|implemented|migrated|cancell?ed"
        r"|deployed|resolved|in place|took care of|never mind|no need)\b"
    ),
    not_done=cue(r"\b(?:not|never(?! mind)|will|once|when|until|remind\w*|list|calendar|noted?|ticket)\b|n't|'ll"),
    decision=cue(
        rf"{_OWN_DECISION}|\b(?:let'?s|{_WE}(?:'ll| will)|{_WE_ARE} (?:going to|gonna)) {_ADVERB}(?:go with|go for|use"
        r"|stick|switch|adopt|drop|keep(?! going)|take the|stay|standardi[sz]e|migrate|move to|pin|settle|store|host"
        r"|ditch|call it)\b"
        rf"|\b{_WE_ARE} {_ADVERB}(?:switching|going for|dropping|adopting|keeping|staying|ditching|migrating"
        r"|standardi[sz]ing)\b"
        r"|^(?:go|going|stick|sticking|switching) (?:with|to)\b|\w it is(?: then)?(?:[,.!]|$)|\bthe plan is\b"
        r"|\b(?:decided|made up my mind|(?:that|it)'s settled|settled:|ended up \w+ing|change of plans?"
        r"|voted (?:to|for))"
        rf"|(?:^use|\blet'?s|\b{_WE}(?:'ll| will| won't)|\b{_WE_ARE} (?:not )?\w+ing) .*\b(?:because|since|instead of"
        r"|rather than)\b"
    ),
    own_decision=cue(_OWN_DECISION),
    preference=cue(
        rf"\b{_WE} {_ADVERB}(?:(?:don'?t|do not) {_ADVERB})?(?:pref+er+e?|like|love|hate|dislike|enjoy|adore|detest"
        r"|despise"
        r"|avoid|favou?r|loathe|care (?:about|for)|(?:can'?t|cannot) (?:stand|bear))\b"
        r"(?! (?:it|that|this|you|your|these|those|the (?:idea|sound|look|first|second)|how|what)\b(?! when))"
        rf"|\b{_WE}(?:'d| would) {_ADVERB}(?:rather|prefer)|\bmy (?:favou?rite|preferred|preference|go-to|pet peeve)"
        rf"|\b(?:{_WE_ARE}|^) ?(?:not )?(?:a (?:\w+ )?fan of|keen on|fond of|big on|into|a \w+ person)\b"
        rf"|(?:^|[,;:] |\b(?:please|and|but|{_WE}|you|should|must|to) )(?:always|never)\b(?! (?:mind|\w+ed|seen|heard"
        rf"|thought|knew|said|got|been|had|forget)\b)|\b{_ALWAYS}\b|, (?:ever|always)\b"
        r"|\b(?:call|address) me (?!at|back)"
        r"|\bi go by\b|\bworks? (?:best|better) for (?:me|us)|\bsuits? me\b|\b(?:annoys?|bugs?|irritates?) me\b"
        r"|\bdrives? me (?:nuts|crazy|mad)|^(?:please )?(?:stop|quit) (?:\w+ing)\b|^prefer\b"
        r"|\bwhen(?:ever)? you (?:answer|reply|write|suggest|review|commit)"
        r"|\b(?:keep|make) (?:your |all |the )?(?:answers|replies|responses|messages|explanations|emails|summaries)\b"
        r"|^(?:please )?(?:answer|reply|respond|talk|speak|write) (?:to me )?in \w+"
        r"|^when(?:ever)? (?:you|i ask|\w+ing)\b.*,"
        r"|\bi (?:want|need|expect) (?:all|every|my) \w+|\b(?:our|the|team) (?:convention|policy|rule|style) is\b"
        rf"|^(?:please )?{_ACTIONS} .*\b(?:in (?:all|every|any)|for (?:all|every|any))\b"
        r"|^use .*(?:, not| over) \w|^use .* everywhere"
        r"|\b(?:should|must) (?:all )?(?:be|have|use|go|include)\b.*\b(?:in this|all|every)\b"
    ),
    prohibition=cue(
        r"^(?:please )?(?:(?:don'?t|do not|avoid) (?!worry|bother|know|think|care|mind|get|see|have|remember)"
        r"(?!\w+ (?:it|that|this|them)\b)\w+ \w|no (?!idea|problem|worr|rush|need|thank|way|luck|clue|wait|i\b|it|that"
        r"|the\b|we\b|not)\w+.*\b(?:ever|please|any\w*|in|on|after|before|for me|when)\b)"
    ),
    learning=cue(
        r"\b(?:lessons?(?: learn\w+| here| for \w+)?(?::| is| was)|lessons? learn|takeaway"
        r"|learn(?:ed|t) (?:that|the hard"
        r"|to never|not to|from)|til\b|(?:for|note for) (?:next time|(?:the )?future)|next time[, ]|gotcha(?::| is)"
        r"|worth (?:remembering|noting for)|(?:thing|one) to remember|the trick (?:is|was)|in hindsight|moral of"
        r"|i(?:'ve| have)? (?:found|noticed|reali[sz]ed|discovered|learn(?:ed|t)) (?:that|i|my)\b)"
    ),
    finding=cue(
        r"\b(?:root cause|(?:the )?(?:real |actual |underlying )?(?:cause|culprit|bottleneck)(?::| is| was| of)"
        r"|the (?:\w+ )?(?:problem|issue|bug|reason|leak|failure|fix)(?: here)?(?::| is"
        r"| was)(?! (?:now |still )?(?:fixed"
        r"|gone|resolved|in place|ready|deployed|there|back))|(?:caused|triggered) by"
        r"|(?:that|here)(?:'s| is) the (?:bug|problem|issue|cause):|turn(?:s|ed) out|traced? (?:\w+ ){0,3}to"
        r"|tracked (?:\w+ ){1,3}down|(?:comes?|came|stems?) from .*\b(?:which|that|because)|boils down to|is to blame"
        r"|(?:which|that|this)(?: is|'s) (?:why|what (?:caus|br|ma))|which explains|(?:is|was|are|were) causing"
        r"|figured (?:it )?out(?: that|:|,)|found (?:the|that) (?:\w+)|(?:was|were) introduced (?:in|by))"
    ),
    explanation=cue(r"\b(?:because|due to|so|which|causes?|causing|(?:comes?|came|stems?) from|leads? to)\b"),
    trouble=cue(
        r"\b(?:fail\w*|errors?|crash\w*|bugs?|br(?:eaks?|oke\w*)|leak\w*|hang(?:s|ing)?|slow\w*"
        r"|tim(?:e|es|ed|ing) ?outs?"
        r"|flak\w+|missing|wrong|stale|stuck|dropp\w+|drops|duplicat\w+|twice|deadlock\w*|race|reject\w*|expired"
        r"|corrupt\w*|overflow\w*|spik\w+|exception|throw\w*|exhaust\w*|mismatch\w*|block\w*|never|empty|null"
        r"|[45]\d\ds?"
        r"|out of|silently|ignor\w+|skip\w*|lost|killed|oom|latency|not work\w*|is down|won't|happen\w*|regress\w+"
        r"|takes? (?:\w+ ){1,2}(?:minutes|seconds|hours)|forever|zero|blank)\b"
    ),
    biography=cue(
        rf"\b{_WE}(?:'ve| have)? {_ADVERB}(?:live|work (?:at|for|as|in|from|remote\w*|nights|part)|grew up|was born"
        r"|moved (?:to|from|house)|relocated|graduated|studied|majored|retired"
        r"|got (?:married|engaged|promoted|divorced)"
        r"|joined|adopted|was diagnosed|went (?:self-employed|freelance|vegan|vegetarian|part)"
        r"|started (?:a new|at|working|as)|quit"
        r"|switched (?:to|from|jobs)|been \w+ .*\b(?:years?|months|since))\b|\bmy (?:\w+ )?name(?:'s| is)\b"
        r"|^as an? (?!example|result|test|start|first|list|table|reminder)[\w -]{3,30}(?: i\b|$)"
        r"|^(?:my|our) [\w ]{2,30} (?:went (?:up|down)|rose|dropped|increased|changed|moved) to\b"
        rf"|\ballerg|\bintoleran|\b(?:my|our) (?:\w+ )?{_PEOPLE}(?:'s)? (?:\w+ )?(?:is (?:called|named)|turns|lives"
        r"|works)"
        rf"|\b(?:birthday|anniversary) is\b|\b{_WE_ARE} {_ADVERB}(?:training|studying|learning|saving|moving|expecting"
        r"|preparing for|living|renting|building an?|writing (?:a novel|a book|my thesis)"
        r"|doing (?:a|my) (?:phd|master))\b"
        rf"|^(?:{_WE} )?(?:had|bought|broke|got|started|moved) .*\b(?:in (?:19|20)\d\d|last year|years ago)"
    ),
    state=cue(
        rf"{_WE_ARE} {_ADVERB}(?:an? |the |from |based |in |on |at |\d|not? (?:good|able)|new to|vegan|vegetarian"
        r"|married"
        r"|single|pregnant|retired|diabetic|colou?r.?blind|\w+-\w+|lactose|deaf|dyslexic|off |free |out |away |using )"
        rf"|{_WE} {_ADVERB}(?:(?:don'?t|do not|can'?t) )?(?:have(?! (?:to|time|no idea|a (?:quick )?question|been)\b)"
        r"|use|own"
        r"|run|drive|speak|eat|drink|take|teach|manage|lead|play|pay|earn|make|bill|deploy|ship|host|keep|store|work|do"
        r"|go|commute|study|rent|wear|support|sell|track|release|report|maintain|handle|cook|bank|get up|wake|serve"
        rf"|train|swim|charge|meet|write|share|spend|pick up|follow|target)\b|{_WE}(?:'ve)? got (?:an?|two|three|\d)"
        r"|(?!(?:i|you|your|there|here|what\w*|all good|everything (?:is|was)|nothing|something"
        r"|(?!\w*thing|staging|billing|logging|parking|training|marketing)\w+ing)\b)"
        rf"(?:[\w'./@:+-]+ ){{1,6}}?{_ADVERB}{_STATES} (?!(?:not |still |just )?(?!\w*thing|during|staging)\w+ing\b)\S"
        r"|(?:my|our|the|(?-i:[A-Z]\w+))\b(?: [\w'-]+){0,3}? (?:handle|manage|lead|read|sign|store|hold|serve|send|talk"
        r"|teache|review|approve|maintain|pay|charge|allow|accept|cover|like|love|hate|prefer|eat|play|speak|drive|come"
        r"|deploy|ship|point|report|turn|want|keep|live|host|rotate|reset|write|pull|use)s \S"
    ),
    setup=cue(
        r"^(?:the|your|our|this) [\w ./`'-]{2,50} (?:(?:is|are) (?:configured|stored|defined|pinned|hosted|kept|capped"
        r"|limited) (?:in|at|to|on|under)|lives? (?:in|at|under)|listens on|runs on port|expires on|only (?:allows"
        r"|accepts|supports)) .*[\d/_`]"
    ),
    passing=cue(
        r"\b(?:reads|says) _"
        r"|\b(?:right now|for now|just now|today|tonight|yet|again|this (?:morning|afternoon|evening|time|once|one)"
        r"|at the moment|so far|yesterday|last night|for a (?:sec|second|minute|bit)|in a (?:minute|hurry|rush|meeting)"
        r"|broken|down|failing|fails|slow|stuck|weird|wrong|red|green|flaky|tired|hungry|starving|bored|exhausted"
        r"|attached|below|above|a mess|messy|an? (?:error|problem|issue|idea|bug|headache|idiot)|somewhere|way too"
        r"|(?:is|are|'s) (?:\w+ly |so |too |a bit |pretty |very |all |not )?(?:fine|good|great|ok|okay|nice|perfect|bad"
        r"|awful|terrible|lovely|better|worse|done|ready|back|here|gone|empty|long|short|hard|easy|right|amazing"
        r"|enough|late|cold|hot|annoying|confusing|crazy|off|up|over|blank|missing)(?:[.!]|$)|(?:is|are) (?:so|too)"
        r"|weather|about to|brb|help$|the (?:worst|best)$|i'?m (?:on|at|in) the \w+$"
        r"|(?:doesn't|isn't|not) (?:work|load|start|look|seem|compile|build|match)\w*|forever|on my way)\b"
    ),
    not_for_notes=cue(
        r"^(?:let me|let's|i'll (?!use)|i will|i'm (?:going to|now)|i am going|now |next,|first,|here(?:'s| is| are)"
        r"|(?:check|look|runn|read|search|try)ing |an? (?!\w+ (?:in|of|from|between) )"
        r"|you (?:can|could|should|may|might|will|'ll)|try |consider |make sure)"
        r"|\b(?:in general|generally|usually|typically|often|common(?:ly)?|best practice|most people|tends? to|likely"
        r"|can (?:cause|be|lead|happen)|would|if you|i(?:'ll| will) (?:remember|remind|keep|note)|noted|sorry"
        r"|so i(?:'m|'ll| am| will)|tests? (?:now )?pass(?:es|ed)?)\b"
    ),
    proposal=cue(
        r"\b(?:i(?:'d| would)? (?:suggest|recommend|propose|go with|use|pick)|my (?:recommendation|suggestion|proposal)"
        r"|(?:we|you) (?:could|should) (?:use|switch|move|store|keep|adopt|go with)|(?:how|what) about (?:we|using"
        r"|switching|moving)|shall we (?:use|switch|go with|move)|let's (?:use|go with|switch))\b"
    ),
    acceptance=cue(
        r"(?:(?:ok(?:ay)?|great|good|fine|alright|cool)\W+)?(?:yes|yeah|yep|sure|agreed?|deal|approved|sounds (?:good"
        r"|great|right)|(?:that )?works for me|makes sense|good (?:idea|call|plan)|go (?:ahead|for it|with (?:that|it))"
        r"|(?:let'?s |please )?do (?:it|that)|let'?s go with (?:that|it|your)|ok(?:ay)?\W*$)"
    ),
    objection=cue(r"\b(?:but|no|not|instead|rather|though|however|later|wait|think about)\b|n't|\?"),
)
