"""Words that any conversation uses, or any talk about software, whatever it is about.

Rarity cannot tell them from topic words: notes seldom say "thanks" or "please", so in memory these look distinctive.
"""

from memsearch.search.english import irregular_forms

_LISTED = """
    afternoon ah alright awesome bye cheers cool evening excellent fine goodbye great ha hello hey hi hmm lol morning
    nice night nope oh ok okay oops perfect please sorry sure thank thx welcome wow yeah yep yes
    add agree answer ask begin believe bring call carry change check come continue create end explain feel find finish
    fix follow forget get give go guess happen hear help hold hope keep know learn leave let like look love make mean
    mind move need pick plan proceed put read remember run say see seem send set show sound start stay stop suggest take
    talk tell think try turn understand undo use wait want wish wonder work write
    bit case day detail difference example hour idea issue kind lot minute mistake moment month name option part people
    person place point problem question reason rest result second sense side sort step stuff thing time tip today
    tomorrow tonight way week word world year yesterday
    able another anything bad best better big correct different done early easy enough every everything few first full
    good hard high large last late later least less little long low many new next nothing old own possible quick ready
    real right safe same short simple small whole wrong
    actually ahead almost already always anyway around away back between down even exactly far instead maybe never now
    off out over perhaps pretty probably quite rather really since soon still though through under until up well without
    yet one two three
    aus bitte danke gut hallo ich ja nein nicht bonjour il je merci ne non oui pas vous gracias hola si obrigado
"""
_LISTED_FOR_SOFTWARE = """
    algorithm api app application argument array block bug build class code column command compile condition config
    configure convert data debug default delete design directory error exception fail failure feature field file folder
    format function generate handle implement implementation input install item language library line list load loop
    memory message method model module number object output package page parameter print process program project
    refactor remove rename replace request response return revert review row rule save script search server setup size
    software string system table task test text tool type unit update user value variable version
"""
_EVERYDAY = frozenset(_LISTED.split())
_SOFTWARE = frozenset(_LISTED_FOR_SOFTWARE.split())
_ENDINGS = ("", "s", "es", "d", "ed", "ing", "er", "ly")


def is_everyday(word: str) -> bool:
    return word.isdecimal() or not _EVERYDAY.isdisjoint(_stems(word))


def is_shop_talk(word: str) -> bool:
    return not _SOFTWARE.isdisjoint(_stems(word))


def _stems(word: str) -> list[str]:
    stems = [word.removesuffix(ending) for ending in _ENDINGS]
    if word.endswith("ing"):
        stems += [word[:-3] + "e", word[:-4]]
    return [*stems, *irregular_forms(word)]
