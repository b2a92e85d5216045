"""Find and mask credentials, so that a secret stored by mistake is not recalled into a prompt.

Titles are masked after their emphasis and code ticks are gone, so neither may decide whether a value is a secret.
"""

import re
from collections.abc import Iterator

from memsearch.text.markup import CODE_SPAN

MASK = "[masked]"

_PRIVATE_TAG = re.compile(r"<(/?)private(?:[ \t][^<>\n]{0,100})?>", re.IGNORECASE)

_TOKEN = re.compile(
    r"""(?<![A-Za-z0-9])(?P<secret>
        (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | (?: gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|whsec_|gsk_|dop_v1_|shpat_|GOCSPX-|sbp_|lin_api_
          | dckr_pat_|AGE-SECRET-KEY-|hvs\.|ya29\.(?:\w{1,2}\.)?
          | (?P<common>sk-|npm_|hf_|pypi-|xai-|pplx-|tvly-|ntn_|r8_)
        )(?=[\w-]{0,200}[A-Z0-9]|[\w-]{0,20}[a-z]{20})[\w-]{16,}
      | [sr]k_(?:live|test)_\w{10,}
      | AIza[\w-]{30,}
      | (?<![\w-])(?:SG\.[\w-]{16,}\.[\w-]{16,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|\d{8,10}:AA[\w-]{30,})
      | (?<=hooks\.slack\.com/services/)[\w/]{20,}
      | (?<=\.com/api/webhooks/)\d+/[\w-]{20,}
    )""",
    re.VERBOSE | re.ASCII,
)
# Each pattern runs only on text that holds its hint.
_IN_CONTEXT = (
    ("private key", r"""-----BEGIN[ ][A-Z ]{0,20}PRIVATE[ ]KEY[A-Z ]{0,10}-----
        (?:(?:\s|\\[nr]|>)+(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,100}+)*+
        (?P<secret>(?:(?:\s|\\[nr]|>)*+(?:[\w+/=]{16,}+|[\w+/=]++(?=(?:\s|\\[nr]|>)*(?:-----END|=\w{4}\s))))++)"""),
    ("://", r"://[^\s/:@]{0,200}:(?!\d+[/?\#])(?P<secret>[^\s/]{1,200}|[\w+=/]{1,200})@(?=[\w\[])"),
    ("://", r"://(?P<secret>[A-Za-z0-9]{32,200})@"),
    ("bearer", r"\b[Bb]earer[ ]+(?P<secret>(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{16,}=*)"),
    ("basic", r"\bBasic[ ]+(?P<secret>(?=[\w+/]{0,200}\d)[\w+/]{16,}=*)"),
    ("authorization", r"""(?i:authorization\W{1,4}(?:basic|bearer|token))[ ]+
        (?P<secret>(?=[\w+/]{0,40}[a-z][A-Z\d])[\w.~+/-]{12,}=*)"""),
    ("curl", r"""\bcurl[ ][^\n]{0,200}?(?<=[ ])(?:-u|--user)[ ]["']?[\w.@-]{1,100}:(?P<secret>[^\s"'`]{4,})"""),
    ("mysql", r"""\bmysql\w{0,6}[ ][^\n|;&`]{0,200}?(?<=[ ])-p["']?(?P<secret>[^\s"'`]{4,})"""),
)  # fmt: skip
# `_ASSIGNMENT` is slow to search for, and what it finds always holds this, in lower case.
_ASSIGNMENT_HINT = re.compile(
    r"""(?:pass|pwd|secret|token|key|sig|密|パスワード|비밀번호)\w{0,6}+["'*`\s]*+(?:[:=：|(]|is )|--\w"""
)
_VALUE_CHARACTER = r"""(?:[^\s"'`,;&|*\u2e80-\uffff]|[,;&*](?![\s*]|[\w.-]{1,40}[=:]|$))"""
_ASSIGNMENT = r"""(?ix)
    (?: (?P<password>passw(?:or[dt]|d)|passphrase|pwd|(?:db|sql|redis|smtp|mail|admin|root)_pass
                    |mot[ ]de[ ]passe|密码|密碼|パスワード|비밀번호)
      | (?P<key>secret(?:_key_base)?|(?:api|access|secret|private|auth|signing|encryption|master)[ _-]?key)
      | (?P<token>token)
      | (?<!public)(?<!cache)(?:[_?&]|account)key | [?&]sig(?:nature)?
    )
    (?:[ ]\([^()\n]{1,30}\))?
    (?P<sign>["'*`]{0,3}[ \t]{0,20}(?::=|=>|[:=：|]|(?<=[ ])is[ ])(?:\*\*)?[ \t]{0,20}|[ ](?=\S))
    (?:`|\*\*(?=\w))?
    (?:(?P<quote>["'])(?P<quoted>[^\n]{4,200}?)(?P=quote)|["']?(?P<bare>VALUE{4,100}))
""".replace("VALUE", _VALUE_CHARACTER)
_PLACEHOLDER = re.compile(r"(?i)^[$<{%\[(*]|^(?:x+|\.+|pass(?:word)?|pwd|secret|token)$|^your|\.\.\.|…")
_CODE = re.compile(r"^[\w.:>!&=/-]*[(\[<{]|://")
_NAME = re.compile(r"^[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+$|^[A-Z]+(?:_[A-Z0-9]+)+$|^[~.]?/|^-")
_WORD = r"(?:[A-Z]?[a-z]{1,15}\d{0,3}|[A-Z]{1,5}|\d{1,3})"
_WORDS = re.compile(rf"{_WORD}(?:[_-]{_WORD}){{2,20}}")
_RANDOM = re.compile(r"(?=[^\W_]{20})(?:[A-Za-z]{1,20}\d{1,20}){3}", re.ASCII)
# What people write after `password:` to describe one.
_DESCRIPTION = re.compile(
    r"(?i)\w+(?:ed|ing|ble|ion|ly)|\w*(?:password|passwd)|argon2\w*|[bs]crypt|pbkdf2|sha-?\d+|base64|varchar|boolean"
    r"|optional|mandatory|default|unknown|hidden|secure|strong|random|plaintext|invalid|incorrect|broken|unset"
    r"|keychain|keyring|bitwarden|1password|lastpass|keepass\w*|secretstr|example|placeholder|\w+-[a-z]+ed"
)
_LINE_END = re.compile(r"[`*]{0,3}[ \t]*(?:\n|\Z|<!--)")


def private_spans(text: str) -> Iterator[tuple[int, int]]:
    """What stands in `<private>` tags, with the tags. One that never closes runs to the end."""
    if not _PRIVATE_TAG.search(text):
        return
    # A tag that is a whole code span is being talked about.
    searched = CODE_SPAN.sub(lambda span: " " * len(span[0]) if _PRIVATE_TAG.fullmatch(span[2]) else span[0], text)
    depth = start = 0
    for tag in _PRIVATE_TAG.finditer(searched):
        if not tag[1]:
            start, depth = start if depth else tag.start(), depth + 1
        elif depth:
            depth -= 1
            if not depth:
                yield start, tag.end()
    if depth:
        yield start, len(text)


def without_private(text: str) -> str:
    edges = [0, *(edge for span in private_spans(text) for edge in span), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def has_credential(text: str) -> bool:
    return next(_secret_spans(text), None) is not None


def mask(text: str) -> str:
    """The text with each credential replaced. Line breaks stay, so line numbers still hold."""
    pieces, position = [], 0
    for start, end in sorted(_secret_spans(text), key=lambda span: (span[0], -span[1])):
        if end > position:
            pieces += [text[position:start], re.sub(r"\S+", MASK, text[max(start, position) : end])]
            position = end
    return "".join([*pieces, text[position:]])


def _secret_spans(text: str) -> Iterator[tuple[int, int]]:
    yield from (m.span() for m in _TOKEN.finditer(text) if not (m["common"] and _WORDS.fullmatch(m[0])))
    lowered = text.lower()
    for hint, pattern in _IN_CONTEXT:
        if hint in lowered:
            matches = re.finditer(pattern, text, re.VERBOSE | re.ASCII)
            yield from (match.span("secret") for match in matches if not _PLACEHOLDER.search(match["secret"]))
    if _ASSIGNMENT_HINT.search(lowered):
        yield from _assigned_spans(text)


def _assigned_spans(text: str) -> Iterator[tuple[int, int]]:
    """A value is judged by its start. One that is no secret may hold another, as in `token=login(password="...")`."""
    assignment, value, position = re.compile(_ASSIGNMENT), re.compile(f"{_VALUE_CHARACTER}*+"), 0
    while match := assignment.search(text, position):
        position = match.start("quoted" if match["quote"] else "bare")
        if _is_literal_secret(match):
            whole = None if match["quote"] else value.match(text, position)
            start, position = whole.span() if whole else match.span("quoted")
            yield start, position


def _is_literal_secret(assignment: re.Match[str]) -> bool:
    """Tell `password=hunter22` from prose and code such as `token: required` or `secret = load_secret()`."""
    value = (assignment["quoted"] or assignment["bare"]).rstrip(".:)")
    sign = assignment["sign"].strip("\"'*` \t")
    is_option = assignment.string.endswith("--", 0, assignment.start())
    if not (sign or is_option) or _PLACEHOLDER.search(value) or _CODE.search(value):
        return False
    is_random = bool(_RANDOM.search(value))
    if is_random or _NAME.search(value):
        return is_random
    is_mixed = bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))
    if assignment["password"]:
        return _is_password(assignment, value, sign, is_mixed=is_mixed)
    is_named = assignment["key"] or (assignment["token"] and not _WORDS.fullmatch(value))
    return bool(is_named) and is_mixed and len(value) >= 12 and " " not in value


def _is_password(assignment: re.Match[str], value: str, sign: str, *, is_mixed: bool) -> bool:
    """A password may be any word, so the weaker the sign before it, the more it must look like one."""
    if _DESCRIPTION.fullmatch(value) and not assignment["quote"]:
        return False
    if " " in value:
        return is_mixed and not value[0].isupper()
    if is_mixed:
        return len(value) >= (5 if sign == "=" else 6)
    if len(value) < 6 or sign == "|":
        return False
    if assignment["quote"] or value.isdigit() or assignment["sign"] == "=":
        return True
    is_word = value.isascii() and value.isalpha() and value[1:].islower()
    return sign in (":", "：") and is_word and bool(_LINE_END.match(assignment.string, assignment.end()))
