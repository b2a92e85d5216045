"""Tell a lesson from the rest of what memory holds: status, samples, placeholders, descriptions and secrets."""

import re

from memsearch.compare.profiles import Profile
from memsearch.parsing.blocks import without_code
from memsearch.parsing.entry import ParsedEntry
from memsearch.text.english import word_set
from memsearch.text.markup import CODE_SPAN, plain

_PLACEHOLDER = re.compile(
    r"\{\{[\w .-]+\}\}|\b(?:TBD|lorem ipsum)\b|^\W*TODO\b|\bYYYY-MM-DD *[-—–:]|/path/to/"
    r"|[\[<(](?:fill|insert|describe|your|add|todo|placeholder|to be|what|how|why)\b[^\]>)\n]{0,60}[\]>](?!\()"
    r"|(?::|:\*\*) *(?:\[[A-Za-z ,/'-]{3,80}\]|\.\.\.|…) *$",
    re.IGNORECASE | re.MULTILINE,
)
_OUTCOME = re.compile(
    r"\b(?:green|pass(?:ed|es|ing)?|succe(?:ss|eded|ssful(?:ly)?)|ok|clean|done|completed?|finished|merged"
    r"|up[- ]to[- ]date)\b(?:\W+\w+){0,4}\W*$",
    re.IGNORECASE,
)
_STATUS = re.compile(
    r"^\[[ xX]\]|^\W*(?:no|nothing|zero|0) (?:\w+ ){0,3}"
    r"(?:issues?|changes?|errors?|findings?|problems?|actions?|updates?|failures?|vulnerabilities|to (?:do|report))\b"
    r"|^\W*(?:last updated|status|next steps?|in progress|wip|session|ran|all (?:\w+ ){1,2}(?:pass|green))\b",
    re.IGNORECASE,
)
_NO_ACTION = re.compile(r"(?i)\W*(?:none|n/a|nothing|no (?:\w+ )?(?:action|change)s?)\b[\w ]{0,20}\W*")
_PASSING_HEADING = re.compile(
    r"\W*(?:(?:current |project )?(?:status|state|focus)|progress|to-?do|next steps|recent changes|sessions?(?: \d.*)?"
    r"|session (?:notes?|logs?|summary)|change ?log)\W*",
    re.IGNORECASE,
)
_SET_ASIDE_HEADING = re.compile(
    r"(?i)\W*(?:examples?|samples?|template|(?:deprecated|superseded|obsolete|archived?)(?: \w+s)?)\W*"
)
_DIRECTIVE = re.compile(
    r"\b(?:always|never|must|should|avoid|prefer\w*|do not|don['’]t|instead|rather than|make sure|ensure|beware"
    r"|needs?|requires?|because|otherwise|unless|toujours|jamais|évite\w|doit|sempre|siempre|nunca|deve|debe|evit\w+"
    r"|immer|niemals|muss|всегда|никогда|нужно)\b"
    r"|必须|不要|避免|禁止|应该|务必|始终|总是|需要|べき|こと[。\n]|必ず|ないで|避け|항상|반드시|금지|해야|마세요|ต้อง|ห้าม",
    re.IGNORECASE,
)
_IMPERATIVES = word_set("""
    add apply ask back batch bind build bump cache call cap check clean clear close commit compare compile convert copy
    declare define delete disable document drain enable encode escape fetch flush follow give guard handle hash include
    index initialise initialize inject keep label limit load lock log make mark measure mock move name normalise
    normalize pass pin place prefix put quote read rebase rebuild regenerate reject release remember remove rename
    replace reset resolve restart retry return reuse review rotate round run sanitise sanitize save send set sign sort
    split squash start stop store strip tag test treat turn update use validate vendor verify wait warm wrap write
""")
_CLAUSE_OPENING = re.compile(r"(?:^|[.;:,—] )\W{0,8}([A-Za-z]+) (?=\S+ \S)", re.MULTILINE)
_LONGEST_STATUS = 160


def is_fit(entry: ParsedEntry) -> bool:
    """Whether anything may be drawn from the entry at all."""
    is_ours = "promoted" in entry.marks or "retained" in entry.marks
    return not (is_ours or entry.private or entry.retired or entry.conflicted or entry.has_credential)


def is_junk(entry: ParsedEntry, profile: Profile) -> bool:
    prose = entry.prose.strip()
    is_lead_in = prose.endswith(":") and not (entry.code_blocks and gives_advice(profile))
    if entry.link or entry.shape == "header" or not prose or is_lead_in or prose.startswith("|"):
        return True
    topic = (entry.title,) if entry.has_title else ()
    if any(map(is_passing_topic, (*entry.headings[-1:], *topic))) or is_set_aside(entry):
        return True
    if is_placeholder(prose) or _NO_ACTION.fullmatch(profile.action) or _introduces_its_file(entry, profile):
        return True
    said = plain(profile.action or prose)
    # Advice may end in "clean" or "done" too, but then it comes with an explanation.
    is_status = _STATUS.search(said) or ((profile.short or not profile.action) and _OUTCOME.search(said))
    return len(said) < _LONGEST_STATUS and bool(is_status) and (said[:1] == "[" or not directs(said))


def is_passing_topic(heading: str) -> bool:
    """Whether what stands under this heading is status, a sample, or out of date."""
    return bool(_PASSING_HEADING.fullmatch(heading) or _SET_ASIDE_HEADING.fullmatch(heading))


def is_set_aside(entry: ParsedEntry) -> bool:
    """Whether it stands, at any depth, in a section of samples or of what is out of date."""
    return any(map(_SET_ASIDE_HEADING.fullmatch, entry.headings))


def is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.search(CODE_SPAN.sub("x", text)))


def is_step(text: str) -> bool:
    """Whether it is a numbered item that gives no rule or reason, and so may mean nothing outside its list."""
    return bool(re.match(r"\s*\d{1,2}[.)]\s", text)) and not _DIRECTIVE.search(CODE_SPAN.sub("x", text))


def gives_advice(profile: Profile) -> bool:
    return bool(profile.action) or directs(plain(without_code(profile.cause)))


def directs(text: str) -> bool:
    """Whether it tells its reader what to do, or why."""
    text = CODE_SPAN.sub("x", text)
    return bool(_DIRECTIVE.search(text)) or any(word.lower() in _IMPERATIVES for word in _CLAUSE_OPENING.findall(text))


def _introduces_its_file(entry: ParsedEntry, profile: Profile) -> bool:
    """Templates open with a name such as "Errors" and a line on what belongs there, the same in every project."""
    is_opening = entry.shape == "paragraph" and entry.line <= 3 and 1 <= len(" ".join(entry.headings).split()) <= 2
    return is_opening and profile.short and "`" not in entry.body and not gives_advice(profile)
