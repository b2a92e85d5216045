"""What a stemmer does not know about English."""


def _listed(text: str) -> list[str]:
    return text.split()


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

# Each group is one word.
_IRREGULAR = _listed("""
    be/been become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught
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
_GROUP_OF = {word: group for listed in _IRREGULAR for group in [listed.split("/")] for word in group}


def irregular_forms(word: str) -> list[str]:
    return _GROUP_OF.get(word, [])
