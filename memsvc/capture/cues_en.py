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
    r"|calculate|describe|recommend|sketch|outline|brainstorm|plot|export|refactor|proofread"
    r"|summari[sz]e|switch|take|tell|translate|try|turn|update|use|wait|walk|write)"
)
_STATES = (
    r"(?:is|are|isn't|aren't|has|have|runs?|uses?|lives?|works|owns?|costs?|takes?|needs|requires?|supports?|goes|go"
    r"|expires?|renews?|starts?|ends?|opens|closes|happens?|meets?|belongs?|depends?|listens?|sits?|gets|lasts|rotates"
    r"|resets|can't|cannot|doesn't|only \w+s|must|(?:moved|changed|switched|renamed) (?:from|to))"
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
    r"|still (?:haven't|hasn't|not \w+ed)|(?:not|never) (?:got|gotten) a?round to|(?:haven't|not) (?:touched|started)"
    r"|(?:left|leaving|deferred|postponed|parked) .{0,60}\b(?:for|until|till) (?:later|next|a follow|another|after)"
    r"|(?:haven'?t|hasn'?t|have not|has not) (?:yet |.{3,80} yet\b)|(?:is|are)(?: not|n't) (?:done|\w+ed) yet"
    rf"|(?:needs?|ha(?:ve|s)) to (?:be )?\w+ .{{0,80}}\b(?:by|before) (?:the )?(?:{_DAY}|release|launch|\d))"
)
_OWN_DECISION = (
    rf"\b{_WE}(?:'ve| have)? {_ADVERB}(?:decided|chose|chosen|opted|settled on|went with|agreed|picked(?! up)"
    r"|ruled out)\b|\b(?:decision|decided|agreed|verdict|final call)(?::| is| was| to| on)|^(?:went with|chose"
    rf"|settled on|opted)\b|\b{_WE_ARE} (?:going|sticking) with\b|\b{_WE}(?:'ll| will)? \w+ .{{2,80}}(?:instead of"
    r"|rather than) .*\b(?:because|since|so)\b"
)
_TROUBLE = (
    r"\b(?:fail\w*|errors?|crash\w*|bugs?|br(?:eaks?|oke\w*)|leak\w*|hang(?:s|ing)?|slow\w*|tim(?:e|es|ed|ing) ?outs?"
    r"|flak\w+|missing|wrong|stale|stuck|dropp\w+|drops|duplicat\w+|twice|deadlock\w*|race|reject\w*|expired|corrupt\w*"
    r"|overflow\w*|spik\w+|exception|throw\w*|exhaust\w*|mismatch\w*|block\w*|never|empty|null|[45]\d\ds?|out of"
    r"|silently|ignor\w+|skip\w*|lost|killed|oom|latency|not work\w*|is down|won't|happen\w*|regress\w+"
    r"|takes? (?:\w+ ){1,2}(?:minutes|seconds|hours)|forever|zero|blank)\b"
)

ENGLISH = Cues(
    user="User: ",
    assistant="Assistant: ",
    opener=cue(
        r"(?:(?:ok(?:ay)?|oh|ah|ugh|hm+|um|so|and|but|also|plus|anyway|btw|fwiw|fyi|lol|haha|yeah|yes|yep|nah|hey|hi|ty"
        r"|thx|huh|argh|oops|omg|ooh|noo+|yup|tbh|ps|separately|unrelated|side note|in general|for what it's worth"
        r"|actually|honestly|alright|by the way|for (?:context|the record|reference)|just so you know|heads up|(?:since"
        r"|given that|seeing as)(?= (?:i'?m|i am|we're|we are|i have|we have) )|one more thing|(?:please )?(?:remember"
        r"|note|keep in mind|bear in mind) that)\b[\s,:!.—–-]+|(?:no|nope|well|right|great|good|cool|nice|fine|sure"
        r"|thanks|perfect|sorry|wait|note|remember|correction|update|got it|found it|good news|sounds good"
        r"|keep in mind)(?: but |\s?[,:—–-]\s+))+"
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
        r"(?!that(?:'s| is) the \w+:)(?:s?hes|theyre|it(?!(?:'s| is)? (?:turn(?:s|ed) out|important))|its|that|thats"
        r"|they|those|these|which|he|she|his|her|their|both|either|same|this(?! (?:repo|project|codebase|team|app"
        r"|service|machine|laptop|company|house|year)))\b|(?:let'?s|we'll|i'll|i|we|go) (?:\w+ ){0,2}(?:it|that|this"
        r"|them|those|the (?:first|second|third|last|other|former|latter)|option \w)(?: one| option| idea| plan"
        r"| then)*(?:[,.!]|$| because| since)"
    ),
    third_person=cue(r"(?:s?hes?|his|her|they)\b"),
    person=cue(rf"\b(?:my|our) (?:\w+ )?{_PEOPLE}\b"),
    speaker=cue(r"\b(?:i|im|me|my|mine|we|us|our|you|your|let'?s)\b"),
    reason=cue(r"\b(?:because|since|so that|that way|otherwise|the reason|main reason|cuz|'cause)\b"),
    retraction=cue(
        r"(?:(?:oh|oops|ah|hm+|lol|haha|sorry|wait|actually|no)\W+){0,4}(?:i meant(?! to)|(?<=sorry, )i mean"
        r"|correction(?=\s?[:,—-])|(?:just|only|i'm) (?:kidding|joking)|kidding|jk|(?:scratch|strike) that"
        r"|make that(?= \S+$)|my (?:bad|mistake)|(?:actually|wait|sorry),? no(?=[,.!]|$)|no,? (?:wait|actually|sorry))"
        r"\b|(?:sorry|oops), (?=\d\S*(?: \S+)?$)"
    ),
    asks_to_check=cue(
        r"(?:is (?:this|that|it|the following) (?:really )?(?:true|correct|accurate)|true or false"
        r"|(?:please |can you )?fact.?check (?:this|that))\b"
    ),
    off_the_record=cue(
        r"(?:^|[,;] |\bplease )(?:off the record\b|(?:don'?t|do not) (?:(?:remember|memori[sz]e) (?:any of )?"
        r"(?:this|that)(?=[:,.!]|$| please)|(?:save|store|keep|put|note) (?:this|that|it) (?:in|to) "
        r"(?:your )?memory)\b)"
    ),
    task=cue(
        rf"{_LEFT_TO_DO}|\b(?:remind me (?:to|about|on|tomorrow|next|in|at)|reminder(?::| to)|note to self|(?:don'?t"
        rf"|do not|mustn't|can't) (?:let me )?forget to|remember to|on (?:my|the) (?:list|backlog)|{_WE}(?:'ve"
        rf"|'ll)? {_ADVERB}(?:have to|got to|gotta|must|owe|promised)\b(?! (?:say|admit|go\b|run\b|leave\b|ask\b))"
        rf"|(?:{_WE}(?:'ll)? {_ADVERB}|someone |^)(?:needs? to|have to|gotta|should|must) (?!go\W|know|understand"
        rf"|get to|see).*\b{_LATER}|{_WE}(?:'ll| will) (?!talk|chat|see|be back)\w+ .*\b{_LATER}|(?:is|are) due\b"
        rf"|due (?:on|by|{_DAY}|next|tomorrow)|(?:leave|park|defer|postpone|revisit|come back to|punt) .*\b{_LATER}"
        rf"|needs? (?:to be \w+|\w+ing) .*\b{_LATER}|{_WE} (?:also|really) need to|keep (?:forgetting|meaning"
        r"|putting off)|(?:been meaning|supposed) to|(?<!i )(?<!that )can wait(?! (?:a|for|while))|(?:ping|nudge) me"
        r"|still lacks|i should really|(?:i|we) need to .{5,80} (?:too|as well)|will need (?:to be )?\w+(?:ing|ed)"
        r"|chase (?:up|the)|follow up (?:with|on)|need to (?:get back|reply to|call|book|pay|renew|email|send|cancel"
        r"|order|buy|submit|return|file|schedule|sign|register|apply)\b)"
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
        rf"|ditch|call it)\b|\b{_WE_ARE} {_ADVERB}(?:switching|going for|dropping|adopting|keeping|staying|ditching"
        r"|migrating|standardi[sz]ing)\b|^(?:go|going|stick|sticking|switching) (?:with|to)\b"
        r"|\w it is(?: then)?(?:[,.!]|$)|\bthe plan is\b|\b(?:decided|made up my mind|(?:that|it)'s settled|settled:"
        r"|ended up \w+ing|change of plans?|voted (?:to|for)|slept on it|thought (?:about it|it over)|talked it (?:over"
        r"|through)|(?:gonna|will) go with)|^(?:scrap|forget|ditch) the .*, (?:we'll|let's)|^use the .*, .* (?:would"
        rf"|won't|is|are)\b|\b{_WE} (?:signed|accepted|booked|bought|took|dropped|cancell?ed) .* (?:because|since) "
        r"|\w (?:wins|is (?:cut|scrapped|off the table|the winner))\b|\b(?:locked|locking) in\b|(?:^use|\blet'?s"
        rf"|\b{_WE}(?:'ll| will| won't)|\b{_WE_ARE} (?:not )?\w+ing) .*\b(?:because|since|instead of|rather than)\b"
    ),
    own_decision=cue(_OWN_DECISION),
    preference=cue(
        rf"\b{_WE} {_ADVERB}(?:(?:don'?t|do not) {_ADVERB})?(?:pref+er+e?|like|love|hate|dislike|enjoy|adore|detest"
        r"|despise|avoid|favou?r|loathe|care (?:about|for)|(?:can'?t|cannot) (?:stand|bear))\b(?! (?:it|that|this|you"
        rf"|your|these|those|the (?:idea|sound|look|first|second)|how|what)\b(?! when))|\b{_WE}(?:'d"
        rf"| would) {_ADVERB}(?:rather|prefer)|\bmy (?:favou?rite|preferred|preference|go-to|pet peeve)|\b(?:{_WE_ARE}"
        r"|^) ?(?:not )?(?:a (?:\w+ )?fan of|keen on|fond of|big on|into|a \w+ person)\b|(?:^|[,;:] |\b(?:please|and"
        rf"|but|{_WE}|you|should|must|to) )(?:always|never)\b(?! (?:mind|\w+ed|seen|heard|thought|knew|said|got|been"
        rf"|had|forget)\b)|\b{_ALWAYS}\b|, (?:ever|always)\b|\b(?:call|address) me (?!at|back)|\b(?:don't"
        r"|do not) ever\b|\b(?:every|any)thing you \w+|\bwithout (?:asking|checking with|telling me)"
        r"|\bi (?:find \w.{0,50} (?:easier|harder|annoying|distracting|useless)|(?:learn|work|think) (?:best|better)"
        r"|tend to|don't (?:want|do) (?!to|it|that|this))|^\w+ only(?: please| pls| btw)?(?:[,.]|$)|\bmore of an? "
        r"|^can't stand |^\w+(?: \w+)? (?:over|not) \w+ (?:please|pls|in this)|^i'd like (?!an? |to |you |the |some )\w"
        r"|\bi go by\b|\bworks? (?:\w+ )?(?:best|better) for (?:me|us)|\bsuits? me\b|\b(?:annoys?|bugs?"
        r"|irritates?) me\b|\bdrives? me (?:nuts|crazy|mad)|^(?:please )?(?:stop|quit) (?:\w+ing)\b|^prefer\b"
        r"|\bwhen(?:ever)? you (?:answer|reply|write|suggest|review|commit)|\b(?:keep|make) (?:your |all "
        r"|the )?(?:answers|replies|responses|messages|explanations|emails|summaries)\b|^(?:please )?(?:answer|reply"
        r"|respond|talk|speak|write) (?:to me )?in \w+|^when(?:ever)? (?:you|i ask|\w+ing)\b.*,|\bi (?:want|need"
        r"|expect) (?:all|every|my) \w+|\b(?:our|the|team) (?:convention|policy|rule|style) is\b"
        rf"|^(?:please )?{_ACTIONS} .*\b(?:in (?:all|every|any)|for (?:all|every|any))\b|^use .*(?:, not| over) \w"
        r"|^use .* everywhere|\b(?:should|must) (?:all )?(?:be|have|use|go|include)\b.*\b(?:in this|all|every)\b"
        r"|^(?:ask|check with me|tell me|warn me|confirm) (?:me )?(?:first )?before|\b(?:before|after) (?:every|each"
        r"|any) |^(?:just|only) (?:show|give|send)\b.*, not |^(?:less|fewer) \w+ (?:please|pls)|\bi get (?:overwhelmed"
        r"|lost|confused|distracted) (?:by|with|when)"
    ),
    prohibition=cue(
        r"^(?:please )?(?:(?:don'?t|do not|avoid) (?!worry|bother|know|think|care|mind|get|see|have|remember)"
        r"(?!\w+ (?:it|that|this|them)\b)\w+ \w|no (?!idea|problem|worr|rush|need|thank|way|luck|clue|wait|i\b|it|that"
        r"|the\b|we\b|not)\w+.*\b(?:ever|please|any\w*|in|on|after|before|for me|when)\b)"
    ),
    learning=cue(
        r"\b(?:the hard way|never again|now i know|good to know:|pro tip|(?:made all the|did the) (?:difference|trick)"
        r"|the (?:key|secret) is|only works (?:if|when)|lessons?(?: learn\w+| here| for \w+)?(?::| is| was)"
        r"|lessons? learn|takeaway|learn(?:ed|t) (?:that|the hard|to never|not to|from)|til\b|(?:for"
        r"|note for) (?:next time|(?:the )?future)|next time[, ]|(?:gotcha|one catch|the catch|watch out)(?::| is)"
        r"|worth (?:remembering|noting for)|(?:thing|one) to remember|the trick (?:is|was)|in hindsight|moral of"
        r"|i(?:'ve| have)? (?:found|noticed|reali[sz]ed|discovered|learn(?:ed|t)) (?:that|i|my)\b)"
    ),
    finding=cue(
        r"\b(?:root cause|(?:the )?(?:real |actual |underlying )?(?:cause|culprit|bottleneck)(?::| is| was| of)"
        r"|the (?:\w+ )?(?:problem|issue|bug|reason|leak|failure|fix)(?: here)?(?::| is| was)(?! (?:now "
        r"|still )?(?:fixed|gone|resolved|in place|ready|deployed|there|back))|(?:caused|triggered) by|(?:that"
        r"|here)(?:'s| is) the (?:bug|problem|issue|cause):|turn(?:s|ed) out|traced? (?:\w+ ){0,3}to"
        r"|tracked (?:\w+ ){1,3}down|(?:comes?|came|stems?) from .*\b(?:which|that|because)|boils down to|is to blame"
        r"|all along|(?:which|that|this)(?: is|'s) (?:why|what (?:caus|br|ma))|which explains|(?:is|was|are"
        r"|were) causing|figured (?:it )?out(?: that|:|,)|found (?:the|that) (?:\w+)|(?:was|were) introduced (?:in|by))"
    ),
    explanation=cue(r"\b(?:because|due to|so|which|causes?|causing|(?:comes?|came|stems?) from|leads? to)\b"),
    trouble=cue(_TROUBLE),
    biography=cue(
        rf"\b{_WE}(?:'ve| have)? {_ADVERB}(?:live|work (?:at|for|as|in|from|remote\w*|nights|part)|grew up|was born"
        r"|moved (?:to|from|house)|relocated|graduated|studied|majored|retired|got (?:married|engaged|promoted"
        r"|divorced)|joined|adopted|was diagnosed|went (?:self-employed|freelance|vegan|vegetarian|part)"
        r"|started (?:a new|at|working|as)|quit|switched (?:to|from|jobs)|been \w+ .*\b(?:years?|months|since))\b"
        r"|\bmy (?:\w+ )?name(?:'s| is)\b|^as an? (?!example|result|test|start|first|list|table"
        r"|reminder)[\w -]{3,30}(?: i\b|$)|^(?:my|our) [\w ]{2,30} (?:went (?:up|down)|rose|dropped|increased|changed"
        rf"|moved) to\b|\ballerg|\bintoleran|\b(?:my|our) (?:\w+ )?{_PEOPLE}(?:'s)? (?:\w+ )?(?:is (?:called|named)"
        rf"|turns|lives|works)|\b(?:birthday|anniversary) is\b|\b{_WE_ARE} {_ADVERB}(?:training|studying|learning"
        r"|saving|moving|expecting|preparing for|living|renting|building an?|writing (?:a novel|a book|my thesis)"
        rf"|doing (?:a|my) (?:phd|master))\b|^(?:{_WE} )?(?:had|bought|broke|got|started|moved) .*\b(?:in (?:19|20)\d\d"
        r"|last year|years ago)"
    ),
    state=cue(
        rf"{_WE_ARE} {_ADVERB}(?:an? |the |from |based |in |on |at |\d|not? (?:good|able)|new to|vegan|vegetarian"
        r"|married|single|pregnant|retired|diabetic|colou?r.?blind|\w+-\w+|lactose|(?:left|right) handed|deaf|dyslexic"
        rf"|off |free |out |away |using )|{_WE} {_ADVERB}(?:(?:don'?t|do not|can'?t) )?(?:have(?! (?:to|time|no idea"
        r"|a (?:quick )?question|been)\b)|use|own|run|drive|speak|eat|drink|take|teach|manage|lead|play|pay|earn|make"
        r"|bill|deploy|ship|host|keep|store|work|do|go|commute|study|rent|wear|support|sell|track|release|report"
        r"|maintain|handle|cook|bank|get up|wake|serve|train|swim|charge|meet|write|share|spend|pick up|follow"
        rf"|target)\b|{_WE}(?:'ve)? got (?:an?|two|three|\d)|(?!(?:i|you|your|there|here|what\w*|all good"
        r"|everything (?:is|was)|nothing|something|(?!\w*thing|staging|billing|logging|parking|training"
        rf"|marketing)\w+ing)\b)(?:[\w'./@:+-]+ ){{1,6}}?{_ADVERB}{_STATES} (?!(?:not |still |just )?(?!\w*thing|during"
        r"|staging)\w+ing\b)\S|(?:my|our|the|(?-i:[A-Z]\w+))\b(?: [\w'-]+){0,3}? (?:handle|manage|lead|read|sign|store"
        r"|hold|serve|send|talk|teache|review|approve|maintain|pay|charge|allow|accept|cover|like|love|hate|prefer|eat"
        r"|play|speak|drive|come|deploy|ship|point|report|turn|want|keep|live|host|rotate|reset|write|pull|use)s \S"
        r"|(?!(?:it|that|there|here|what|let|he|she|who|how)')\w+'s (?:the one|(?:on|in|at) (?:an?|the|our) )"
        r"|there(?:'s| is) no \w+ (?:in|at) (?:my|our)|there are \w+ of us|(?-i:I'm [A-Z][a-z]+)\b"
        r"|i'm (?:\w+ ){1,2}(?:diabetic|handed)|i've never (?:used|done|\w+ed) (?!it|that|this)"
    ),
    setup=cue(
        r"^(?:the|your|our|this) [\w ./`'-]{2,50} (?:(?:is|are) (?:configured|stored|defined|pinned|hosted|kept|capped"
        r"|limited) (?:in|at|to|on|under)|lives? (?:in|at|under)|listens on|runs on port|expires on|only (?:allows"
        r"|accepts|supports)) .*[\d/_`]"
    ),
    passing=cue(
        r"\b(?:reads|says) _|^(?:sounds|looks|seems) like|\b(?:right now|for now|just now|today|tonight|yet|again"
        r"|this (?:morning|afternoon|evening|time|once|one)|at the moment|so far|yesterday|last night|for a (?:sec"
        r"|second|minute|bit)|in a (?:minute|hurry|rush|meeting)|broken|down|failing|fails|slow|stuck|weird|wrong|red"
        r"|green|flaky|tired|hungry|starving|bored|exhausted|attached|below|above|a mess|messy|an? (?:error|problem"
        r"|issue|idea|bug|headache|idiot)|somewhere|way too|(?:is|are|'s) (?:\w+ly |so |too |a bit |pretty |very |all "
        r"|not )?(?:fine|good|great|ok|okay|nice|perfect|bad|awful|terrible|lovely|better|worse|done|ready|back|here"
        r"|gone|empty|long|short|hard|easy|right|amazing|enough|late|cold|hot|annoying|confusing|crazy|off|up|over"
        r"|blank|missing)(?:[.!]|$)|(?:is|are) (?:so|too)|weather|about to|brb|help$|the (?:worst|best)$|i'?m (?:on|at"
        r"|in) the \w+$|(?:doesn't|isn't|not) (?:work|load|start|look|seem|compile|build|match)\w*|forever|on my way)\b"
        r"|^i (?:meant?|read|heard|saw|watched|think|said|asked|tried)\b|^i \w+ (?:it|that|this)\b|^the (?:output"
        r"|result)\b|\b(?:cup of|coffee break)"
    ),
    not_for_notes=cue(
        r"^(?:let me|let's|i'll (?!use)|i will|i'm (?:going to|now)|i am going|now |next,|first,|here(?:'s| is| are)"
        r"|(?:check|look|runn|read|search|try)ing |an? (?!\w+ (?:in|of|from|between) )|you (?:can|could|should|may"
        r"|might|will|'ll)|try |consider |make sure)|\b(?:in general|generally|usually|typically|often|common(?:ly)?"
        r"|best practice|most people|tends? to|likely|can (?:cause|be|lead|happen)|would|if you|i(?:'ll"
        r"| will) (?:remember|remind|keep|note)|noted|sorry|so i(?:'m|'ll| am| will)|tests? (?:now )?pass(?:es|ed)?)\b"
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
    particular=cue(
        rf"^(?!.*(?:'ll|\bjust\b|\bthanks?\b))(?=(?:i|we|my|our|the)\b).*(?:\b(?:my|our) (?:\w+ )?{_PEOPLE}\b|[$£€]\d"
        rf"|\b(?:{_DAY}s|every|per|daily|weekly|monthly|{_MONTH} \d|\d\w* {_MONTH}|(?:19|20)\d\d|years?)\b|\w v?\d+\.\d"
        r"|\w (?-i:[A-Z][a-z]{2}))|^our |^(?:been \w+ .*(?:since|for)|(?:got|have) (?:two|three|four|\d)|can't (?:eat"
        r"|drink|drive)|(?:just )?(?:moved to|bought an?|adopted an?|started at)|(?:work|live|living) (?:in|at|as"
        r"|nights|from))\b"
    ),
    intent=cue(
        rf"(?:{_WE_ARE} {_ADVERB}(?:not )?(?!(?:gett|see|hav|try|look|feel|think|wonder|runn|ask|us|work|go|do|be|wait"
        r"|lov|lik|enjoy|com|leav|struggl|los|hop|guess|sitt|head|tell|say|starv|freez|read)ing)\w+ing (?:the|my|our"
        rf"|an?|to|with|it|\d)|(?:{_WE}(?:'ll| will| won't)|{_WE_ARE} (?:gonna|going to)|let'?s) (?!try|see|check|look"
        r"|be|get|have|think|let|grab|wrap|take a|give|start|continue|move on|paste|send|ask|test|do (?:it|that"
        r"|this))\w+ \w+|(?:dropp|cancell?|keep|tak|mov|skipp|scrapp|cutt|book|sell|stay|ditch|kill|pick)ing (?:the|my"
        r"|our|to|with))\b"
    ),
    asks_for_fact=cue(
        r"(?!.*\b(?:me|i|want|like|need|mean|see|seeing|get|getting|say|think|feel\w*|help|next|now|today|tonight|go"
        r"|did|else|tried|would|wrote|questions|mind|should|shall|hurt|file|line|error|one|tone|after|day|answer|guess"
        r"|stuck)\b)(?=.*\b(?:your?|any|old|many|often|who|budget|version|deadline|date|engine|stack|model|os|size"
        r"|breed|city)\b)(?:.{0,80}, |and |so )?(?:(?:which|what|who|where|when|how (?:many|much|old|big|long|often|far"
        r"|large))\b|any \w+|do you (?:have|use|own)|are you (?:on|using))"
    ),
    evasion=cue(
        r"(?:no idea|not sure|dunno|idk|i don't know|whatever|any\w*|none|nothing|never mind|you|hold|hang)\b"
        r"|(?:nope|nah|just|not really|all (?:good|clear))\b"
    ),
    complaint=cue(
        rf"^(?!what(?:'s| is| are) |explain|how do)(?:.*(?:{_TROUBLE})|.*\bwhy\b.{{0,20}}\b(?:my|our|this)\b"
        r"|.*\b(?:loops|keeps? \w+ing|stopped|again|sometimes|randomly|suddenly|weird|red|nan|off by|no longer"
        r"|any ?more|died|dies|not \w+ing|(?:isn|aren|doesn|didn)'t|can't (?:log|connect|open|reach|upload|access))\b)"
        r"|^(?:any idea why|what's (?:wrong|going on|causing))"
    ),
    announcement=cue(
        r"^(?:found (?:it|the)|got it:|a?ha\b|there it is|i see (?:it|the|what)|that explains|mystery solved|confirmed)"
    ),
    mechanism=cue(
        r"\b(?:because|so|since|which|but|while|whereas|instead of|rather than|without|before|after|until|caus\w+"
        r"|leaving|making|hence|meaning|no longer|only|still|(?:is|are|was|were) (?:being )?\w+ed by"
        r"|and (?:\w+ ){0,3}(?:then|each))\b|n't|: "
    ),
    report=cue(
        rf"^(?:i|we|{_ACTIONS}|\w+ed|\w+ing(?! \w+s\b| (?:is|was)\b)|ran|sent|wrote|made|all|yes|no|sure|good|great|if"
        r"|once|when|to|for|then)\b|\b(?:now|should|will|can|could|may|i|i'(?:ll|ve|d|m)|you'll|worth|normal|fine"
        r"|nothing|anything|yet|without errors|so far|looks?|seems?)\b|\b(?:pass(?:es|ed)?|green|finished|back up"
        r"|(?:next|first) (?:step|attempt)|(?:is|are) (?:corrected|fixed|updated|done)|tests (?:fail|failed))\b"
    ),
    objection=cue(r"\b(?:but|no|not|instead|rather|though|however|later|wait|think about)\b|n't|\?"),
)
