"""Find and mask credentials, so that a secret stored by mistake is not recalled into a prompt."""

import re
from collections.abc import Iterator

MASK = "[masked]"

_TOKEN = re.compile(
    r"""(?<![A-Za-z0-9])(?P<secret>
        (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | (?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|pypi-|xox[abeprs]-|xapp-|whsec_|gsk_|dop_v1_|shpat_|ya29\.)
        (?=[\w-]{0,200}[A-Z0-9]|[a-z]{20})[\w-]{16,}
      | sk-(?=[\w-]{0,200}[A-Z0-9]|[\w-]{0,20}[a-z]{20})[\w-]{16,}
      | [sr]k_(?:live|test)_\w{10,}
      | AIza[\w-]{30,}
      | SG\.[\w-]{16,}\.[\w-]{16,}
      | (?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*
      | (?<=hooks\.slack\.com/services/)[\w/]{20,}
    )""",
    re.VERBOSE | re.ASCII,
)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?P<secret>(?:(?:\s|\\n|>)+(?:[\w+/=]{16,}|[\w+/=]+(?=\s*-----END)))+)"
)
_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,200}:(?!\d+/)(?P<secret>[^\s/]{1,200})@(?=[\w\[])")
_AUTHORIZATION = re.compile(r"\b(?:Bearer|Basic) +(?P<secret>(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{16,}=*)", re.ASCII)
_ASSIGNMENT = re.compile(
    r"""(?P<name>password|passwd|passphrase|pwd|secret|token|(?:api|access|secret|private|auth)[ _-]?key)
        ["'*`]{0,2}[ ]?(?P<sign>[:=]|[ ]is[ ])[*]{0,2}[ ]?(?P<quote>["'`]?)(?P<secret>[^\s"'`,;&]{6,})""",
    re.VERBOSE | re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"(?i)^[$<{%\[(*]|^(?:x+|\.+|pass(?:word)?|pwd|secret|token)$|^your|\.\.\.|…")
_CODE = re.compile(r"[(\[<{]|://|^[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+$|^[A-Z]+(?:_[A-Z0-9]+)+$|^[~.]?/|[^\x00-\x7f]")
_HINTS = re.compile(r"://|-----begin|bearer|basic|pass|pwd|secret|token|key")


def has_credential(text: str) -> bool:
    return next(_secret_spans(text), None) is not None


def mask(text: str) -> str:
    """The text with each credential replaced. Line breaks stay, so line numbers still hold."""
    pieces, position = [], 0
    for start, end in sorted(_secret_spans(text)):
        if start >= position:
            pieces += [text[position:start], re.sub(r"\S+", MASK, text[start:end])]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def _secret_spans(text: str) -> Iterator[tuple[int, int]]:
    yield from (match.span("secret") for match in _TOKEN.finditer(text))
    if not _HINTS.search(text.lower()):
        return
    for pattern in (_PRIVATE_KEY, _URL_PASSWORD, _AUTHORIZATION):
        yield from (m.span("secret") for m in pattern.finditer(text) if not _PLACEHOLDER.search(m["secret"]))
    yield from (match.span("secret") for match in _ASSIGNMENT.finditer(text) if _is_literal_secret(match))


def _is_literal_secret(assignment: re.Match[str]) -> bool:
    """Tell `password=hunter22` from prose and code such as `token: required` or `secret = load_secret()`."""
    value = assignment["secret"].rstrip(".:)")
    if _PLACEHOLDER.search(value) or _CODE.search(value):
        return False
    mixed = bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))
    if assignment["name"].lower().startswith(("pass", "pwd")):
        in_shell = assignment["sign"] == "=" and " " not in assignment[0]
        return mixed or in_shell or assignment["quote"] in ("'", '"')
    return mixed and len(value) >= 12
