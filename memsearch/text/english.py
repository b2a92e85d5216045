"""What a stemmer does not know about English."""


def _listed(text: str) -> list[str]:
    return text.split()


def _groups(text: str) -> dict[str, str]:
    return {word: group for group in text.split() for word in group.split("/")}


STOP_WORDS = frozenset(
    _listed("""
    a about after again all also am an and any are aren as at be because been before being both but by can cannot could
    d did didn do does doesn doing don each else ever for from had has have having he her here hers him his how i if in
    into is isn it its itself just ll m may me might more most much must my no nor not of on once onto or other our ours
    re s shall she should shouldn so some someone something such t than that the their theirs them then there these
    they this those to too us ve very was wasn we were what whats when where whether which while who whom whose why will
    with won would you your yours
    au aux avec ce ces dans de des du en est et la le les pour que qui sur un une
    da das dos el las los para por una uma der die ein eine ist mit und von wie zu
    """)
)

# Common in questions and rare in terse notes, so rarity alone would make them seem telling.
FILLER_WORDS = frozenset(
    _listed("""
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
)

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

# Words that people who write software swap for each other.
_SYNONYMS = _groups("""
    accessibility/a11y allow/permit allowlist/whitelist alternative/option app/application argument/arg/parameter/param
    ask/confirm asynchronous/async attack/exploit authentication/auth/login/signin authorization/authz/permission
    backend/server beginning/begin/start blocklist/blacklist/denylist browser/frontend/client bug/defect/issue/problem
    button/btn cancel/abort change/modify/alter/edit check/verify/validate choose/pick/select cli/terminal/console/shell
    colour/color combine/merge/join command/cmd compile/build compress/gzip/zip concurrent/parallel/simultaneous
    configuration/config/setting connection/conn container/docker context/ctx convert/transform copy/duplicate/clone
    crash/panic create/generate/produce credential/secret/password database/db delay/latency/lag delete/remove/erase
    dependency/dep deploy/release/publish/ship dialog/modal/popup directory/folder/dir display/show/render
    documentation/doc download/fetch empty/blank enable/activate disable/deactivate endpoint/route environment/env
    error/exception/failure escape/sanitize/sanitise execute/run/launch fast/quick/speed fix/repair/patch
    flaky/intermittent forbid/prohibit/ban function/method/func grey/gray hang/freeze/stuck/stall identifier/id
    image/picture/photo/img internationalization/i18n/translation javascript/js job/task kubernetes/k8s large/huge/big
    library/lib/package limit/cap/maximum/max location/place loop/iterate message/msg minimum/min mock/stub/fake
    notification/alert old/stale/outdated/obsolete optimize/optimise overwrite/clobber phone/mobile postgres/postgresql
    prevent/avoid print/output production/prod python/py regex/regexp repository/repo request/req
    restart/reboot revert/rollback/undo save/store/persist schedule/cron search/lookup skip/omit/ignore/bypass
    slow/sluggish/performance/perf specification/spec stop/halt/terminate/kill string/text stylesheet/css
    temporary/temp/tmp tiny/small typescript/ts ui/interface unsafe/insecure/vulnerable/dangerous unused/dead
    update/upgrade/bump url/link/address variable/var website/site behaviour/behavior
""")


def irregular_forms(word: str) -> list[str]:
    return _IRREGULAR[word].split("/") if word in _IRREGULAR else []


def synonyms(word: str) -> list[str]:
    listed = next((form for form in (word, *_bases(word)) if form in _SYNONYMS), None)
    return [other for other in _SYNONYMS[listed].split("/") if other != listed] if listed else []


def _bases(word: str) -> list[str]:
    """Guesses, most of them no word. They are only looked up."""
    roots = [word[: -len(ending)] for ending in ("s", "es", "ed", "ing", "er", "est", "ly") if word.endswith(ending)]
    guesses = (base for root in roots for base in (root, f"{root}e", root[:-1], f"{root[:-1]}y"))
    return [*irregular_forms(word), *(base for base in guesses if len(base) > 2)]
