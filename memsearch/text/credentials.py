"""Find and mask credentials and private spans, so that neither is recalled into a prompt or copied elsewhere.

Masking is generous, since a masked word costs little. `Secret.looks_live` is the stricter test, for raising an alarm.
Titles are masked after their emphasis and code ticks are gone, so neither may decide whether a value is a secret.
Patterns stay uncompiled until a text holds their hint, because every hook loads this module.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from memsearch.text.markup import CODE_SPAN

MASK = "[masked]"

_PRIVATE_TAG = re.compile(r"<(/?)private(?:[ \t][^<>\n]{0,100})?>", re.IGNORECASE)
_EMPTY_PRIVATE_PAIR = r"(?i)<private> ?(?:\.\.\.|…|and|/)? ?</private>"
_PRIVATE_MENTION = r"""(?ix)<private>[ -]tag(?:s|ged)?\b | (?<=["'“‘])<private>["'”’]
    | (?<=\w[ ])<private>(?:[,;)]|\.(?!\S)|[ ](?:block|element|marker|markup|section|span|wrapper)s?\b)"""

# Tokens that their issuer's prefix gives away. All of them hold a long run of word characters.
_ISSUED_LENGTH = 16
_ISSUED = r"""(?xa)(?<![A-Za-z0-9])(?:
        (?:AKIA|ASIA)[A-Z0-9]{16}\b
      | (?: gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt)-|xox[abceprs]-|xapp-|whsec_|gsk_|do[opr]_v1_|shp(?:at|ss|ca)_
          | GOCSPX-|sbp_|sb_secret_|lin_api_|dckr_pat_|AGE-SECRET-KEY-|hv[sb]\.|ya29\.(?:\w{1,2}\.)?|sntry[su]_|glsa_
          | PMAK-|ATATT3|figd_|xkeysib-|sq0(?:atp|csp)-|pscale_(?:tkn|pw)_|dp\.(?:st|pt)\.|nvapi-|lsv2_|NRAK-
          | (?<![a-z]-)(?P<common>sk-|npm_|hf_|pypi-|xai-|pplx-|tvly-|ntn_|r8_|tskey-|rubygems_)
        )(?=[\w-]{0,200}[A-Z0-9]|[\w-]{0,20}[a-z]{20})[\w-]{16,}
      | [sr]k_(?:live|test)_\w{10,}
      | AIza[\w-]{30,}
      | (?:dapi|key-|SK)[0-9a-f]{32}\b
      | (?<![\w-])(?:SG\.[\w-]{16,}\.[\w-]{16,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|\d{8,10}:AA[\w-]{30,})
      | (?<=hooks\.slack\.com/services/)[\w/]{20,}
      | (?<=\.com/api/webhooks/)\d+/[\w-]{20,}
    )"""
# The usual shape of a key from an issuer that is not listed. Ids and digests have it too, so it raises no alarm.
_KEY_SHAPED = r"""(?xa)(?<![\w/.=-])(?!(?:sha|md|id|req|msg|run|job|trace|span|evt|call|task|user|hash)\d*_)
    [a-z]{2,6}_(?:(?:live|test|prod)_)?[0-9a-f]{32,64}(?![\w/-]|\.\w)"""
_PRIVATE_KEY = r"""(?xa)-----BEGIN[ ][A-Z ]{0,20}PRIVATE[ ]KEY[A-Z ]{0,10}-----
    (?:(?:\s|\\[nr]|>)++(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,100}+){0,8}+
    (?P<secret>(?:(?:\s|\\[nr]|>)*+(?:[\w+/=]{16,}+|[\w+/=]++(?=(?:\s|\\[nr]|>)*+(?:-----END|=\w{4}\s))))++)"""

# Places where only a secret stands, each with the words of which a text must hold one.
_WORD = r"""(?P<quote>["'])?(?P<secret>(?(quote)(?:(?!(?P=quote)).){3,200}|[^\s"'`-][^\s"'`]{3,200}))"""
_OPTIONS = r"(?:[ ][^\n|;&`]{0,200}?)?[ ]"
_WITH_DIGIT = r"""(?=[^\s`"']{0,60}\d)(?=[^\s`"']{0,60}[a-z])(?=[^\s`"']{0,60}[A-Z])[^\s`"'*(]{8,60}"""
_IN_PLACE = (
    (("://",), r"://[^\s/:@]{0,200}:(?!\d+[/?\#])(?P<secret>[^\s/]{1,200}|[\w+=/]{1,200})@(?=[\w\[])"),
    (("://",), r"://(?P<secret>[A-Za-z0-9]{32,200})@"),
    (("@tcp(",), r"\w:(?P<secret>[^\s:]{3,100})@tcp\("),
    (("bearer",), r"\b[Bb]earer[ ]+(?P<secret>(?=[\w.~+/-]{0,200}\d)[\w.~+/-]{16,}=*)"),
    (("basic",), r"\bBasic[ ]+(?P<secret>(?=[\w+/]{0,200}\d)[\w+/]{16,}=*)"),
    (("authorization",), r"""(?i:authorization\W{1,6}(?:basic|bearer|token|apikey|bot))[ ]+
        (?P<secret>(?=[\w+/]{0,40}[a-z][A-Z\d])[\w.~+/-]{12,}=*)"""),
    (("curl", "smbclient", "lftp"), rf"""\b(?:curl|smbclient|lftp){_OPTIONS}
        (?:-[uU]|--user)[ =]["']?[\w.@-]{{1,100}}[:%,]
        (?P<secret>[^\s"'`]{{4,200}})"""),
    (("mysql", "mariadb"), rf"\b(?:mysql|mariadb)[\w-]{{0,6}}{_OPTIONS}-p{_WORD}"),
    (("sshpass",), rf"\bsshpass[ ]-p[ ]?{_WORD}"),
    (("login", "mongo"), rf"\b(?:(?:docker|podman|az|oc)[ ]login|mongo(?:sh|dump|restore)?){_OPTIONS}-p[ ]{_WORD}"),
    (("vault ", "bao "), r"""\b(?:vault|bao)[ ](?:login|(?:operator[ ])?unseal)
        (?:[ ]-[\w-]{1,30}(?:=\S{1,100})?){0,5}[ ]
        ["']?(?P<secret>(?=[^\s"'`=]{0,200}?(?:\d|[.!@\#%+_]\w|[a-z][A-Z]|["'`]))
        [^\s"'`=-][^\s"'`=]{3,200}+)(?!=)"""),
    (("login ", "signin ", "auth "), r"""\b(?:[a-z][\w-]{1,30}[ ](?:login|signin|auth)|AUTH)[ ]["']?
        (?P<secret>(?=[\w!\#%+-]{0,60}[A-Za-z]\d{1,9}[A-Za-z])[\w!\#%+-]{10,200}+)(?![^\s"'`,.]|\.\w)"""),
    (("redis-cli",), rf"\bredis-cli{_OPTIONS}-a[ ]{_WORD}"),
    (("ldap",), rf"\bldap(?:search|add|modify){_OPTIONS}-w[ ]{_WORD}"),
    (("sqlcmd", "zip ", "mosquitto_"), rf"\b(?:sqlcmd|zip|unzip|mosquitto_[ps]ub){_OPTIONS}-P[ ]{_WORD}"),
    (("sqlplus", "oracle:"), r"(?:\bsqlplus[ ](?:-\w[ ])?|oracle:\w{3,4}:)\w{1,64}/(?P<secret>[^\s@`]{3,200})"),
    (("rabbitmqctl",), rf"\brabbitmqctl[ ](?:add_user|change_password)[ ]\S{{1,100}}[ ]{_WORD}"),
    (("secret set",), rf"\bsecret[ ]set{_OPTIONS}(?:-b|--body)[ =]{_WORD}"),
    (("set password",), rf"""(?i:\bset[ ]password[ ]for[ ])\S{{1,100}}[ ]?=[ ]?(?=["']){_WORD}"""),
    (("auth", "login(", "credential"), r"""(?i:auth|login|credentials?)(?:[ ]?=[ ]?)?\(
        ["'][^"'\n]{1,100}["'],[ ]?(?P<quote>["'])(?P<secret>[^\s"']{4,200})(?P=quote)\)"""),
    ((" password", " key", " token"), rf"""(?<![^\s`"'*(])(?P<secret>{_WITH_DIGIT})[`"'*]{{0,2}}
        [ ](?:is|as)[ ](?:the|our|my)[ ](?:\w{{1,20}}[ ]){{0,2}}(?:password|(?:API|api)[ ](?:key|token))
        (?![^\s.,;)]|[ ](?!for|of|on|in|to|and))"""),
    (("htpasswd",), rf"\bhtpasswd[ ]-\w{{0,4}}b\w{{0,4}}[ ]\S{{1,200}}[ ]\S{{1,100}}[ ]{_WORD}"),
    (("pass",), rf"(?:[ ]-(?:pass(?:in|out)?[ ]pass:|(?:store|key)pass[ ])|\b(?:requirepass|masterauth)[ ]){_WORD}"),
    (("echo ",), rf"""\becho[ ](?:-n[ ])?{_WORD}["']?[ ]\|[ ]
        (?:sudo[ ]-S|(?:sudo[ ])?chpasswd|[^\n|]{{0,100}}--(?:password-stdin|with-token))"""),
    (("password", "key", "token", "secret"), r"""(?i:password|api[ _-]?key|token|secret)["*:]{0,3}(?:\r?\n){1,2}
        [ ]{0,12}[`"']?(?P<secret>(?=\w{0,60}[A-Za-z]\d{1,9}[A-Za-z])[\w!@\#%+=-]{10,200})
        [`"']?,?(?![^\r\n])"""),
    (("securestring",), rf"""ConvertTo-SecureString[ ](?:-String[ ])?(?=["']){_WORD}"""),
    (("identified",), rf"""(?:(?i:\bidentified[ ](?:with[ ]\w{{1,40}}[ ])?by[ ])(?=["'])|IDENTIFIED[ ]BY[ ]){_WORD}"""),
    (("machine ",), rf"\bmachine[ ]\S{{1,100}}[ ]login[ ]\S{{1,100}}[ ]password[ ]{_WORD}"),
    ((":5432:",), r":5432:[\w*-]{1,64}:[\w-]{1,64}:(?P<secret>[^\s`]{4,200})"),
    (("mnemonic", " phrase", "_phrase"), r"""(?i:mnemonic|(?:seed|recovery)[ _]phrase)\W{1,6}
        (?P<secret>[a-z]{3,8}(?:[ ][a-z]{3,8}){11,23})\b"""),
    (("login", "cred", "log in", "sign in", "account"), r"""
        (?i:\b(?:log[ ]?in|sign[ ]in|credentials?|creds|account))(?:[ ]\w{1,20}){0,2}?
        (?:\*{0,2}:\*{0,2}|[ ](?:as|with|are))
        [ ]`?[\w.@+-]{2,60}`?(?:[ ]/[ ]|[:/])`?(?P<secret>(?=[^\s`]{0,40}[A-Za-z])(?=[^\s`]{0,40}\d)[^\s`/,.:]{6,60})
        (?![^\s`,.]|\.\w)"""),
)  # fmt: skip
_IN_PLACE_HINTS = tuple(hint for hints, _ in _IN_PLACE for hint in hints)

_PASSWORD_NAME = (
    r"passw(?:or[dt]|d)|passphrase|passcode|pwd|(?<=[a-z][_.])(?:pass|pw|psk)|(?-i:(?<=[a-z])Pass|\bPASS(?==))"
    r"|\bpw(?=[:=])|(?<=,[ ])pass(?=[ ])|passord|salasana|\bheslo|\bparola(?=:)|adgangskode|jelszó|kata[ ]sandi"
    r"|contrase[ñn]a|\bsenha|kennwort|mot[ ]de[ ]passe|wachtwoord|hasło|lösenord|şifre|пароль|mật[ ]khẩu"
    r"|密码|密碼|口令|パスワード|비밀번호"
)
_KEY_NAME = (
    r"secret(?:[_-]?key(?:_base)?)?|(?:api|access|app|private|auth|signing|encryption|master|license|service)[ _-]?key"
    r"|(?:access|auth|api|bot|refresh|bearer|personal)[_-]?token|(?-i:_TOKEN|_PAT\b)|密钥|秘钥|令牌"
)
_BARE_CHARACTER = r"""(?:[^\s"'`,;&|*<\u2e80-\uffff]|<(?![/!])|[,;&*](?![\s*]|[\w.-]{1,40}[=:]|$))"""
# `_NAMED` is slow to search for, so it is tried only where one of these stands, in lower case.
_NAMED_HINTS = (
    "pass", "pw", "psk", "salt", "secret", "token", "key", "sig=", "signature=", "auth\"", "auth=", "session=",
    "sessionid=", "session_id=", "credential=", "credentials=", "contrase", "senha", "kennwort", "wachtwoord",
    "salasana", "heslo", "parola", "adgangskode", "sandi", "clave", "_pat", "_pin",
    "hasło", "lösenord", "şifre", "пароль", "khẩu", "jelszó", *"密秘口令パ비",
)  # fmt: skip
_ANNOUNCING_HINTS = (*_NAMED_HINTS, "cred", "login")
_HINT_WORDS = tuple({max(hint.split(), key=len) for hint in (*_ANNOUNCING_HINTS, *_IN_PLACE_HINTS)})
_LONGEST_NAME_PREFIX = len("encryption_")
_NAMED = rf"""(?ix)
    (?: (?P<password>{_PASSWORD_NAME}) | (?P<key>{_KEY_NAME}) | (?P<token>token|credentials?(?==))
      | (?<!public)(?<!cache)(?:[_?&-]|account)key | [?&]sig(?:nature)? | (?<=[_"])auth | session(?:_?id)?(?==)
      | (?<![a-z][ ])\bpass(?=:) | (?<=_)salt | \bclave | (?-i:\bAUTH(?==)|_PIN\b)
      | (?<!public)(?<!cache)(?-i:(?<=[a-z])Key)(?=[ ]?[=:]) )
    (?P<suffix>(?:[_0-9-]|(?-i:(?<=[a-z])[A-Z]))[a-z0-9_-]{{0,40}}+)?
    (?:[ ]\([^()\n]{{1,30}}\))?
    (?: ["'*`\]]{{0,3}}(?:[: ][ ]?&?(?:str|string)[ ]?(?==))?[ \t]{{0,20}}
        (?P<sign>:=|=>|\?=|:-(?=\w)|(?:\|\||\?\?)(?=[ ]?["'])|[:=：|→])(?:\*\*)?[ \t]{{0,20}}
      | (?P<markup>(?-i:(?<=[A-Z]))["'],[ ]?(?=["'])|["']?\s{{1,30}}value[=:][ ]?|>(?=[^<\s]{{4,100}}</))
      | (?P<call>\((?=["']))
      | (?P<verb>[`*]{{0,2}}(?:[ ](?:for|of|on|to|d[aeou]|del|für|от|для)(?:[ ][^\s:]{{1,30}}){{1,5}}?)?
          (?:[ ](?:is|was|es|est|ist|lautet|é)(?:[ ](?:now|still|set[ ]to))?:?|[ ](?:set[ ])?to|:|'s|[ ][–—-])[ ]
          |[是为為は는][ ]?)
      | [`*]{{0,2}}[ ](?=\S)
    )
    (?:`|\*\*(?=\w)|[bfnr@](?=["']))?
    (?:(?P<quote>["'])(?!(?P=quote))(?P<quoted>[^\n]{{4,200}}?)(?P=quote)|["'“‘「]?(?P<bare>{_BARE_CHARACTER}{{4,100}}))
"""
# With one of these, a name such as PASSWORD_FILE is about a secret and does not hold it.
_ABOUT = r"(?i)file|path|dir|ur[il]|name|env|var|header|field|type|len|min|max|ttl|expir|polic|limit|count|id$|enabled"
_PLACEHOLDER = (
    r"^(?:\$[{(]|\$(?:env:)?(?:[A-Z_][A-Z_\d]*|[a-z_][A-Za-z_.]*|\d)\W*$|[<{]\W?[ A-Za-z_.-]*(?:[>}]|$)|\{\{|[#%]\{"
    r"|%\w+%$|%\(|[(\[][ A-Za-z_-]*(?:[)\]]|$)|\*+@|op://|vault:|arn:)|\.\.\.(?!\w{4})|…"
    r"|(?i:^(?:x+|\W+|pass(?:word)?|pwd|secret|token|null|none|nil|true|false|undefined|redacted)$"
    r"|^your(?![a-z]{0,3}\d[a-z]))"
)
_CODE = (
    r"^[!&*]?[A-Za-z_]+(?:(?:\.|::|->|\?\.)\w+)*!?(?:[(\[<](?:$|[A-Za-z_.$&]*(?:[)\]>(,=:\[]|$)|\d+(?:[)\]]|$)))|://"
)
# Base64 may open with a slash too.
_PATH = r"^[~.]?/(?![\w/]*+[+=])"
_DOTTED = r"[A-Za-z_]+(?:(?:\??\.|::|->)[A-Za-z_]+|\.[A-Z_\d]+)+\W*"
# What tells `settings.db_password` from a passphrase with dots in it.
_IN_A_VARIABLE = (
    r"(?i:pass|pwd|secret|token|key|cred|^(?:self|this|process|os|env|config|cfg|settings|args|opts|options|params|req"
    r"|request|var|local|data|props)\.)|\.[A-Z_]{2}|::|->|\?\.|\)"
)
_REFERENCE = rf"^[A-Z]+(?:_[A-Z0-9]+)+$|^-|{_PATH}"
_NAME_OR_PATH = rf"^[A-Z]+(?:_[A-Z]+)+$|{_PATH}"
_PART = r"(?:[A-Z]?[a-z]{1,15}\d{0,3}|[A-Z]{1,5}|\d{1,3})"
_JOINED_WORDS = rf"{_PART}(?:[_-]{_PART}){{2,20}}"
_RANDOM = r"(?a)(?=[^\W_]{20})(?:[A-Za-z]{1,20}+\d{1,20}+){3}"
# What people write after `password` to describe one.
_DESCRIPTION = (
    r"(?i)[a-z]+(?:ed|ing|ble|ion|ly)|[a-z_]*(?:password|passwd|secret|token|key)"
    r"|argon2\w*|[bs]crypt|pbkdf2\S*|sha-?\d+"
    r"|base64|varchar|boolean|string|optional|mandatory|default|unknown|hidden|secure|strong|random|plaintext|invalid"
    r"|incorrect|broken|unset|keychain|keyring|bitwarden|1password|lastpass|keepass\w*|secretstr|example|placeholder"
    r"|\w+-[a-z]+ed|oauth2\S*|aes-?\d\S*|\d+\+?-?(?:char|digit|bit|byte|hour|min|day)\w*|v?\d+(?:\.\d+)+|inherit"
    r"|\d{4}-\d\d-\d\d\S*"
)
# The words that go with `password` in a sentence, where any other word is the password itself.
_SAID_OF_PASSWORDS = (
    r"\w+(?:ive|ory|al|ment|ity|ness|less|ent|ant|ous|ic|ate|ary|ful|self)|auth\w*|\w*(?:where|thing|one|safe|box)"
    r"|(?:manager|reset|field|prompt|hash|polic[yi]|file|form|flow|grant|input|login|page|rule|store|check|change|entr[yi]"
    r"|column|value|method|option|parameter|param|flag|variable|helper|provider|handler|callback|cache|database|vault"
    r"|dialog|screen|length|strength|hint|mode|type|link|email|command|module|generator|validator|scheme|header"
    r"|endpoint|attribute|propert[yi]|keyword|pair|list|format|step|agent)(?:e?s)?"
    r"|wrong|right|correct|empty|blank|short|long|weak|valid|fine|same|stale|known|given|shown|kept|sent|lost|gone"
    r"|good|null|none|plain|text|clear|unique|ready|here|there|below|above|again|twice|once|first|last|next|instead"
    r"|only|alone|later|then|also|never|always|still|just|either|both|else|back|from|with|when|that|this|which|until"
    r"|before|after|into|over|easy|hard|simple|read|used|written|chosen|taken|forgotten|stolen|held|left|true|false"
)
_BEFORE_A_PASSWORD = r"(?i)\b(?:us(?:e|es|ing)|with|enter|type|and)(?: (?:the|our|my)(?: \w{1,20})?)? $"
_END_OF_CLAUSE = r"""[`*"'”’]{0,3}(?:[.,;)!]?[ \t]*(?:\r?\n|\Z)|[.,;)!] | (?:to|for|and|when|on|in|at|if) | [(<–—])"""
# A heading, or the head of a column, that ends in one of these says that secrets stand below it.
_ANNOUNCES = rf"""(?ix)(?:(?P<password>{_PASSWORD_NAME}|\bpass|\bpw)|{_KEY_NAME}|token|credential|\bcred|\blogin)s?
    (?:[ ](?:for|of|on|to)[ ].{{1,60}}|[ ]\([^()]{{1,40}}\))?[:：*`]{{0,4}}$"""
_LONE_VALUE = r"""(?x)[ \t>]*+(?:(?:[-*+]|\d{1,3}[.)])[ ])?(?P<label>[^:`|\n]{1,40}:\**[ ]|\S{1,60}[ ]/[ ])?
    \**(?P<quote>[`"'])?(?P<secret>(?(quote)(?:(?!(?P=quote)).){4,200}|[^\s`"'*|\#<][^\s`*|]{3,200}))
    (?(quote)(?P=quote))\**(?:[ ](?:\(|<!--|\[Outdated|[–—-][ ]).*)?\s*"""
# The end of a sentence, an assignment, an address, a file, a link or a fence.
_NOT_A_VALUE = (
    r"[.:,;。]$|^[A-Za-z_]{1,64}=[^=]|^[\w.+-]{1,64}@[\w-]{1,64}\.[a-z]|\.(?:md|txt|json|ya?ml|env|toml|py|[jt]sx?|sh)$"
    r"|\]\(|^~~~"
)
_MADE_UP = (
    r"(?i)change.?(?:me|it|this)|example|sample|dummy|fake|placeholder|replace|your|[-_]test[-_]|x{5}|0{8}|\*\*|\.\.\."
)
_STOCK_PASSWORD = (
    r"(?i)test|demo|dev|local|admin|root|guest|secret|passw[o0]rd|default|insecure|postgres|mysql|qwerty|1234|abc123"
    r"|^0x[0-9a-f]{40}$|\.[a-z]{2,4}\d?(?::\d{1,6})?$|^[~.]{1,2}/|/[a-z]{3,30}/|\[.{1,50}\]"
)


class Secret(NamedTuple):
    start: int
    end: int
    looks_live: bool
    """False for a sample, a stock password, a path, and whatever else it would be silly to revoke."""


def private_spans(text: str) -> Iterator[tuple[int, int]]:
    """What stands in `<private>` tags, with the tags. One that never closes runs to the end."""
    depth = start = 0
    for tag in _private_tags(text):
        if not tag[1]:
            start, depth = start if depth else tag.start(), depth + 1
        elif depth:
            depth -= 1
            if not depth:
                yield start, tag.end()
    if depth:
        yield start, len(text)


def private_lines(text: str) -> set[int]:
    """The lines that hold any private text, or one of its tags, counted from 0."""
    found, line, position = set[int](), 0, 0
    for start, end in private_spans(text):
        first = line + text.count("\n", position, start)
        line, position = first + text.count("\n", start, end), end
        found.update(range(first, line + 1))
    return found


def without_private(text: str) -> str:
    edges = [0, *(edge for span in private_spans(text) for edge in span), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def with_private_closed(text: str) -> str:
    """For text that joins a file, where a tag left open would make every later entry private too."""
    depth = 0
    for tag in _private_tags(text):
        depth = max(0, depth - 1) if tag[1] else depth + 1
    return text + "\n</private>" * depth


def has_credential(text: str) -> bool:
    return next(secrets(text), None) is not None


def mask(text: str, known: tuple[str, ...] = ()) -> str:
    """The text with each credential replaced, and each of the `known` ones. Line breaks stay, so lines still count."""
    for value in known:
        text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", MASK, text)
    return _without_secrets(text) if any(map(_is_suspect, text.split())) else text


def secrets(text: str) -> Iterator[Secret]:
    """In no order, and some may overlap."""
    lowered = _lowered(text)
    # Searching the few suspect words for a hint is much faster than searching the text.
    suspects = " ".join(filter(_is_suspect, lowered.split()))
    if re.search(rf"(?a)[\w-]{{{_ISSUED_LENGTH}}}", suspects):
        for match in re.finditer(_ISSUED, text):
            if not (match["common"] and re.fullmatch(_JOINED_WORDS, match[0])):
                yield Secret(*match.span(), looks_live=not re.search(_MADE_UP, match[0]))
        yield from (Secret(*match.span(), looks_live=False) for match in re.finditer(_KEY_SHAPED, text))
    if "private key" in lowered:
        yield from (Secret(*match.span("secret"), looks_live=True) for match in re.finditer(_PRIVATE_KEY, text))
    spans = list(_named_values(text, lowered)) if _has_hint(suspects, _NAMED_HINTS) else []
    if "\n" in text and _has_hint(suspects, _ANNOUNCING_HINTS):
        spans += _announced_values(text)
    for hints, pattern in _IN_PLACE if suspects and _has_hint(lowered, _IN_PLACE_HINTS) else ():
        if _has_hint(lowered, hints):
            matches = re.finditer(pattern, text, re.VERBOSE | re.ASCII)
            spans += (match.span("secret") for match in matches if not re.search(_PLACEHOLDER, match["secret"]))
    yield from (Secret(start, end, _looks_live(text, start, end)) for start, end in spans)


def announced_secrets(headings: Sequence[str], text: str) -> tuple[str, ...]:
    """The secrets that only a heading above the text, or the head of a column in it, gives away. Longest first."""
    words = " ".join([*headings, text if "\n" in text else ""]).split()
    suspects = " ".join(filter(_is_suspect, words))
    if not (suspects and _has_hint(_lowered(suspects), _ANNOUNCING_HINTS)):
        return ()
    text = "".join(f"{'#' * depth} {heading}\n" for depth, heading in enumerate(headings[-6:], 1)) + text
    return tuple(sorted({text[start:end] for start, end in _announced_values(text)}, key=lambda v: (-len(v), v)))


def _private_tags(text: str) -> Iterator[re.Match[str]]:
    """Less those that are only talked about: a whole code span, a pair around nothing, or "the <private> tag"."""
    if not _PRIVATE_TAG.search(text):
        return
    searched = CODE_SPAN.sub(lambda span: " " * len(span[0]) if _PRIVATE_TAG.fullmatch(span[2]) else span[0], text)
    searched = re.sub(_EMPTY_PRIVATE_PAIR, lambda pair: " " * len(pair[0]), searched)
    tags = list(_PRIVATE_TAG.finditer(searched))
    for tag, following in zip(tags, [*tags[1:], None], strict=False):
        is_left_open = not tag[1] and not (following and following[1])
        if not (is_left_open and re.compile(_PRIVATE_MENTION).match(searched, tag.start())):
            yield tag


@lru_cache(maxsize=256)
def _without_secrets(text: str) -> str:
    pieces, position = [], 0
    for start, end, _ in sorted(secrets(text), key=lambda secret: (secret.start, -secret.end)):
        if end > position:
            pieces += [text[position:start], re.sub(r"\S+", MASK, text[max(start, position) : end])]
            position = end
    return "".join([*pieces, text[position:]])


def _lowered(text: str) -> str:
    return text.replace("İ", "i").lower()  # That one letter would grow, and shift every position after it.


def _has_hint(lowered: str, hints: Sequence[str]) -> bool:
    for hint in hints:  # noqa: SIM110 - every new word comes here, and `any` takes twice as long
        if hint in lowered:
            return True
    return False


@lru_cache(maxsize=1 << 16)
def _is_suspect(word: str) -> bool:
    """Whether it is long enough to be a token, or holds a hint. A text with no such word holds no secret."""
    return len(word) >= _ISSUED_LENGTH or _has_hint(_lowered(word), _HINT_WORDS)


def _announced_values(text: str) -> Iterator[tuple[int, int]]:
    """Values that stand alone under a heading such as "Staging password", or in a column of that name."""
    headings: dict[int, re.Match[str] | None] = {}
    columns: list[re.Match[str] | None] | None = None
    for line in re.finditer(r"[^\r\n]+", text):
        if line[0].count("|") > (columns is None and "|" not in text[line.end() : line.end() + 12]):
            cells = list(re.compile(r"(?:^|(?<=\|))[^|]*+(?=\||$)", re.MULTILINE).finditer(line[0]))
            if re.compile(r"\r?\n[ \t>|]*+:?-+:? ?(?:\||\r?\n|$)").match(text, line.end()):
                columns = [_announcement(cell[0]) for cell in cells]
                continue
            for name, cell in zip(columns or (), cells, strict=False):
                if name and (span := _lone_value(text, line.start() + cell.start(), line.start() + cell.end(), name)):
                    yield span
            continue
        columns = None
        if heading := re.match(r"(#{1,6}) (.*)", line[0]):
            level = len(heading[1])
            headings = {depth: name for depth, name in headings.items() if depth < level}
            headings[level] = _announcement(heading[2])
        elif line[0].rstrip("* ").endswith(":"):
            headings[7] = _announcement(line[0])
        elif name := next(filter(None, reversed(headings.values())), None):
            # Under "Passwords > Rules" a lone word is prose, and only what looks like a password counts.
            is_near = name is headings[max(headings)]
            yield from filter(None, [_lone_value(text, *line.span(), name, is_near=is_near)])


def _announcement(label: str) -> re.Match[str] | None:
    label = label.strip()
    return re.search(_ANNOUNCES, label) if len(label) <= 80 and _has_hint(_lowered(label), _ANNOUNCING_HINTS) else None


def _lone_value(
    text: str, start: int, end: int, name: re.Match[str], *, is_near: bool = True
) -> tuple[int, int] | None:
    if not (found := re.fullmatch(_LONE_VALUE, text[start:end])):
        return None
    value = found["secret"]
    if re.search(f"{_PLACEHOLDER}|{_CODE}|{_REFERENCE}|{_NOT_A_VALUE}", value) or re.fullmatch(_DESCRIPTION, value):
        return None
    if _is_variable(value):
        return None
    is_password = name["password"] and is_near
    if " " in value:
        is_secret = is_password and not found["label"] and re.fullmatch(r"[a-z]+(?: [a-z]+){3,}", value)
    elif is_password and not found["label"]:
        is_secret = not re.fullmatch(_SAID_OF_PASSWORDS, value.lower())
    else:
        is_worded = not is_password and re.fullmatch(rf"{_PART}(?:[_./-]{_PART}){{1,20}}", value)
        is_secret = len(value) >= (6 if is_password else 8) and _is_mixed(value) and not is_worded
    return (start + found.start("secret"), start + found.end("secret")) if is_secret else None


def _is_variable(value: str) -> bool:
    return bool(re.fullmatch(_DOTTED, value) and re.search(_IN_A_VARIABLE, value))


def _looks_live(text: str, start: int, end: int) -> bool:
    value = text[start:end].rstrip(".)")
    if re.search(_MADE_UP, text[start:end]) or re.match(r"@(?:localhost|127\.|[\w-]+[:/])", text[end : end + 40]):
        return False
    if re.search(_RANDOM, value):
        return not re.fullmatch(r"0x\w{40}|\S+\.[a-z]{3,4}", value)
    is_worded = re.search(_STOCK_PASSWORD, value) or re.fullmatch(_JOINED_WORDS, value)
    return not is_worded and len(value) >= 8 and (_is_mixed(value) or value.count(" ") > 10)


def _named_values(text: str, lowered: str) -> Iterator[tuple[int, int]]:
    """A value is judged by its start. One that is no secret may hold another, as in `token=login(password="...")`."""
    position = 0
    for hint in re.finditer("|".join(_NAMED_HINTS), lowered):
        named = re.compile(_NAMED)
        starts = range(max(position, hint.start() - _LONGEST_NAME_PREFIX), hint.start() + 1)
        position = max(position, starts.stop)
        if match := next(filter(_is_secret, filter(None, (named.match(text, start) for start in starts))), None):
            whole = None if match["quote"] else re.compile(f"{_BARE_CHARACTER}*+").match(text, match.start("bare"))
            start, position = whole.span() if whole else match.span("quoted")
            yield start, position


def _is_secret(named: re.Match[str]) -> bool:
    """Tell `password=hunter22` from prose and code such as `token: required` or `secret = load_secret()`."""
    value = named["quoted"] or named["bare"].rstrip(".:)")
    if re.search(_PLACEHOLDER, value) or (not named["quote"] and _is_code(named, value)):
        return False
    if re.search(_RANDOM, value):
        return "://" not in value
    if "," in (named["markup"] or "") and value.isupper():
        return False
    if re.search(_ABOUT, named["suffix"] or "") or re.fullmatch(_DESCRIPTION, value) or "://" in value:
        return False
    if not named["quote"] and re.fullmatch(_DOTTED, value):
        # Assigned to a name in capitals, or in three parts or more, it is a value unless its words are a program's.
        is_value = named["sign"] in ("=", ":") and (named[0].split(named["sign"])[0].isupper() or value.count(".") > 1)
        return bool(is_value and (named["password"] or named["key"] or named["token"])) and not _is_variable(value)
    if named["call"]:
        # An argument is as often the name under which a secret is looked up.
        return len(value) >= 6 and _is_mixed(value) and not re.fullmatch(r"[a-z\d_./ -]+|[A-Z\d_]+", value)
    if re.search(_NAME_OR_PATH if named["quote"] else _REFERENCE, value):
        return False
    if named["password"]:
        return _is_password(named, value)
    if named["key"] and _is_setting(named):
        return len(value) >= 6 and not value.isdigit() and (" " not in value or named["sign"] == "=")
    if " " in value or len(value) < 8 or not _is_mixed(value):
        return False
    # A digit between letters, and both cases, as in no word and few identifiers.
    is_scrambled = bool(re.search(r"[A-Za-z]\d{1,9}[A-Za-z]", value)) and value not in (value.lower(), value.upper())
    if not (named["sign"] or named["markup"] or _is_option(named)):
        if not named["key"]:
            return is_scrambled and bool(named["verb"]) and bool(re.fullmatch(r"\w{12,}", value))
        return is_scrambled or (bool(named["verb"]) and len(value) >= 12)
    is_named = named["key"] or (named["token"] and not re.fullmatch(_JOINED_WORDS, value))
    return is_scrambled or (bool(is_named) and len(value) >= 12)


def _is_code(named: re.Match[str], value: str) -> bool:
    """`Summer(2026)` is a call anywhere but straight after the `=` of a variable in capitals."""
    is_env_line = re.match(r"[A-Z_\d]+=[A-Za-z]+\(\d", named[0])
    return bool(re.search(_CODE, value)) and not is_env_line


def _is_password(named: re.Match[str], value: str) -> bool:
    """A password may be any word, so the weaker the sign before it, the more it must look like one."""
    if " " in value:
        # With a capital it is more likely a message, such as a form's `password: "Enter 8 characters"`.
        is_assigned = _is_setting(named) or _follows(named, "with ") or named[0].startswith("PASSWORD '")
        return is_assigned and (named["password"].isupper() or not value[0].isupper())
    if _is_setting(named):
        return len(value) >= (4 if named["quote"] or _is_mixed(value) or named[0].isupper() else 5)
    if _is_word_given_as_password(named, value):
        return True
    if not (named["sign"] or named["markup"] or named["verb"] or _is_option(named)):
        # Nothing but a space: `with password Zq81madeUp`, or SQL's `WITH PASSWORD 'kiln'`.
        is_sql = named["quote"] == "'" and (named["password"].isupper() or _follows(named, "with ", "encrypted "))
        return is_sql or (not named["suffix"] and len(value) >= 7 and _is_mixed(value) and "/" not in value)
    if _is_mixed(value):
        return len(value) >= 6
    if len(value) < 6 or named["suffix"] or named["sign"] == "|":
        return False
    if named["quote"] or value.isdigit() or _is_option(named):
        return True
    is_word = value.isascii() and re.fullmatch(r"[A-Za-z][a-z]+|[a-z]+(?:-[a-z]+){2,}", value)
    ends_line = re.match(r"[`*]{0,3}[ \t]*(?:\n|\Z|<!--)", named.string[named.end() : named.end() + 40])
    return named["sign"] in (":", "：") and bool(is_word and ends_line)


def _is_word_given_as_password(named: re.Match[str], value: str) -> bool:
    """As in "unlock it with the passphrase tangerine" or "the password is tangerine", where the clause then ends."""
    if named["sign"] or named["markup"] or named["suffix"] or not re.fullmatch(r"[A-Za-z][a-z_-]{3,}", value):
        return False
    start = named.start("quoted" if named["quote"] else "bare")
    before, after = named.string[max(0, named.start() - 40) : named.start()], named.string[start + len(value) :][:20]
    is_stated = re.search(r" (?:is|was)(?: now| still)?:? $|(?:set|changed) to $", named["verb"] or "")
    is_used = not named["verb"] and re.search(_BEFORE_A_PASSWORD, before)
    if not (is_stated or is_used) or not re.match(_END_OF_CLAUSE, after):
        return False
    is_hyphenated_prose = value.count("-") == 1 and any(re.fullmatch(_SAID_OF_PASSWORDS, w) for w in value.split("-"))
    return not is_hyphenated_prose and not re.fullmatch(_SAID_OF_PASSWORDS, value.lower())


def _is_setting(named: re.Match[str]) -> bool:
    """Whether the value is a literal that a program would use: a string in code, or a line of a `.env` file."""
    if named["suffix"] and not named["suffix"].isupper() and named["sign"] != "=":
        return False
    if named["quote"]:
        return bool(named["sign"] not in (None, "|") or named["markup"])
    is_tight = named.string.endswith("=", 0, named.start("bare"))
    is_keyword_argument = re.fullmatch(r"[a-z_]+\)|[a-z]+(?:_[a-z]+)+\)?", named["bare"]) and named[0][1].islower()
    return (is_tight and not is_keyword_argument) or (named["markup"] or "").strip() in (">", "value:")


def _is_option(named: re.Match[str]) -> bool:
    """A command's `--password x` or `--db-password x`, or a Dockerfile's `ENV DB_PASSWORD x`."""
    before = named.string[max(0, named.start() - 30) : named.start()]
    follows_option = re.search(r"(?:--[\w-]{0,30}|\b(?:ENV|setx|set -x) \w{0,30})$", before)
    return bool(follows_option) and (not named["bare"] or _is_mixed(named["bare"]))


def _follows(named: re.Match[str], *words: str) -> bool:
    return named.string[max(0, named.start() - 12) : named.start()].lower().endswith(words)


def _is_mixed(value: str) -> bool:
    """Whether it has letters, and digits or symbols such as no word has."""
    return bool(re.search(r"[A-Za-z]", value) and re.search(r"\d|[!@#$%^&*+~?]\w", value))
