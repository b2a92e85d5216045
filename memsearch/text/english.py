"""Every list of common words, and what a stemmer does not know about English. Words are as `words.words` gives them."""


def word_set(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def _groups(text: str) -> dict[str, str]:
    return {word: group for group in text.split() for word in group.split("/")}


# Grammar alone, in English, French, Portuguese, Spanish and German. A search leaves these out.
STOP_WORDS = word_set("""
    a about after again all also am an and any are aren as at be because been before being both but by can cannot could
    d did didn do does doesn doing don each else ever for from had has have having he her here hers him his how i if in
    into is isn it its itself just ll m may me might more most much must my no nor not of on once onto or other our ours
    re s shall she should shouldn so some someone something such t than that the their theirs them then there these they
    this those to too us ve very was wasn we were what whats when where whether which while who whom whose why will with
    won would you your yours
    ao au auf aux avec bei ce ces da dans das de dem den der des die dos du ein eine el elle en est et fur il ist la las
    le les los mit nos ou para por pour que qui sind sont sur um uma un una und une von wie zu
""")

# Those, with words that place or qualify a statement, and foreign grammar that is also a name in code (`os`, `del`).
# None of them says what an entry is about.
FUNCTION_WORDS = STOP_WORDS | word_set("""
    across against although always around during eg either especially etc even every further however ie inside instead
    like need needs neither never off often one only out over own per rather really same simply since still therefore
    though through thus under unless until up upon use used uses using via whenever within without yet
    com con del em es im na nao ne nicht os par pas se
""")

# Common in questions and rare in terse notes, so rarity alone would make them seem telling.
FILLER_WORDS = word_set("""
    able above according across actually against allowed almost along already always among another anymore anyone
    anything anyway anywhere around away back bad become behind below best better between beyond big certain come
    correct currently describe different done down during easy either enough especially even every everyone everything
    exactly few first fine get gets getting give go goes going good got great happen happened happens help inside
    instead keep keeps kept kind kinds know last less let lets like likely little look looks lot lots made make makes
    making many mean means mention mentioned need needed needs never new nothing now off often ok okay one ones only out
    outside over own particular per please possible properly put quite rather really reason recently regarding right
    said same say says see seem seems several since small sometimes somewhere sort specific still stuff supposed sure
    take takes tell thing things think through together toward towards try trying two under until up upon use used uses
    using usually various via want wanted wants way ways well went whatever whenever whole within without wrong yet
""")

# The next two lists hold base forms: compare them by `words.stem`.
SMALL_TALK = word_set("""
    afternoon ah alright aus awesome bitte bonjour bye cheers cool danke evening excellent fine goodbye gracias great
    gut ha hallo hello hey hi hmm hola ich il ja je lol merci morning ne nein nice nicht night non nope obrigado oh ok
    okay oops oui pas perfect please si sorry sure thank thx vous welcome wow yeah yep yes
""")

# Words that any lesson may use. A small collection cannot show that they are common.
LESSON_WORDS = word_set("""
    add additionally allow apply approach avoid better call case cause change check clear code consider correct create
    critical current data directly ensure exist explicit file find fix found function future get good help implement
    important improve include issue keep large lead logic look make many method multiple necessary new operation pattern
    potential prefer prevent problem proper provide reduce require result run set significant simple specific standard
    take time two unnecessary update user value way well work
""")

_IRREGULAR = _groups("""
    become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught
    child/children choose/chose/chosen come/came draw/drew/drawn drive/drove/driven eat/ate/eaten fall/fell/fallen
    feel/felt find/found fly/flew/flown forbid/forbade/forbidden forget/forgot/forgotten freeze/froze/frozen
    get/got/gotten give/gave/given go/went/gone grow/grew/grown hang/hung hear/heard hide/hid/hidden hold/held
    index/indices keep/kept know/knew/known lead/led learn/learnt leave/left lose/lost make/made man/men mean/meant
    meet/met mouse/mice overwrite/overwrote/overwritten pay/paid person/people rebuild/rebuilt
    rewrite/rewrote/rewritten ride/rode/ridden run/ran say/said see/saw/seen sell/sold send/sent show/shown
    sing/sang/sung sleep/slept speak/spoke/spoken spend/spent stand/stood steal/stole/stolen stick/stuck swim/swam
    take/took/taken teach/taught tell/told think/thought throw/threw/thrown understand/understood wake/woke
    wear/wore/worn win/won woman/women write/wrote/written
""")
BASE_FORMS = {word: group.partition("/")[0] for word, group in _IRREGULAR.items()}

# Short forms, other spellings and other names of one thing. Words that are only near in meaning do not belong here:
# `search.related` has those.
ALIASES = _groups("""
    accessibility/a11y administrator/admin allowlist/whitelist application/app argument/arg asynchronous/async
    attribute/attr authentication/auth authorization/authz behaviour/behavior blocklist/blacklist/denylist button/btn
    certificate/cert character/char colour/color command/cmd configuration/config connection/conn context/ctx
    database/db delete/remove dependency/dep development/dev directory/dir/folder documentation/doc environment/env
    function/func grey/gray identifier/id image/img implementation/impl information/info initialize/initialise/init
    internationalization/i18n javascript/js kubernetes/k8s library/lib licence/license maximum/max message/msg
    minimum/min navigation/nav optimize/optimise package/pkg parameter/param performance/perf postgresql/postgres
    production/prod python/py reference/ref regex/regexp repository/repo request/req sanitize/sanitise
    specification/spec statistic/stat synchronize/sync temporary/temp/tmp typescript/ts utility/util variable/var
""")
