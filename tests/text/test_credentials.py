import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsearch.text.credentials import MASK, has_credential, mask, without_private
from memsearch.text.markup import plain

# Joined at run time, so that secret scanners do not take this file for a leak.
RANDOM = "Zk3vQ9xLm2Pw7RtY" + "5nB8cD4fG6hJ1sAe"
HEX = "9f2c4e6a8b0d1f3e" + "5a7c9b2d4f6e8a0c"
PREFIXES = ["ghp_", "github_pat_", "glpat-", "xoxb-", "sk-", "sk-ant-api03-", "sk_live_", "AIza", "hf_", "npm_", "xai-"]
SECRETS = [
    *(("use {} here", prefix + RANDOM) for prefix in PREFIXES),
    ("id {}.", "AKIA" + "Q7RT2LMN8XCV4BHD"),
    ("鍵は{}です", "ghp_" + RANDOM),
    ("cookie {}", f"eyJ{RANDOM}.{RANDOM}.{RANDOM}"),
    ("bot {}", f"123456789:AA{RANDOM}"),
    ("https://hooks.slack.com/services/{}", f"T01/B02/{RANDOM}"),
    ("https://discord.com/api/webhooks/{}", f"1234/{RANDOM}"),
    ("postgres://demo:{}@db.invalid/x", "FAKEPASS"),
    ("postgres://demo:{}@db.invalid/x", "p@ss"),
    ("postgres://demo:{}@db.invalid/x", "pa/ss1"),
    ("redis://:{}@cache.invalid", "glaze"),
    ("https://{}@git.invalid/kiln", HEX),
    ("https://maps.invalid/?key={}&zoom=2", RANDOM),
    ("https://blob.invalid/a?v=1&sig={}", RANDOM),
    ("Authorization: Bearer {}", RANDOM),
    ("authorization: token {}", HEX),
    ("Authorization: Basic {}", "dXNlcjpwYXNz"),
    ("password: {}", "hunter2"),
    ("password: {}", "swordfish"),
    ("password:   {}", "12345678"),
    ("- **Password**: `{}`", "swordfish"),
    ("**Password (staging):** {}", "Tr0ub4dor&3x"),
    ("the secret password: {}", "p@ss(w0rd)9"),
    ("The password is {} for now", "hunter22"),
    ('"password": "{}",', "a,b;c!d4"),
    ("| password | {} |", "hunter22"),
    ("密码：{}，然后登录", "hunter22"),
    ("Passwort: {}", "Größe123"),
    ("PGPASSWORD={} psql", "stoneware"),
    ("DB_PASS={}", "hunter22"),
    ('token=login(password="{}")', "stoneware"),
    ("user=a&password={}&next=home", "hunter22"),
    ("mysql -u root -p{} kiln", "Hunter22"),
    ("curl -s -u admin:{} https://kiln.invalid", "stoneware"),
    ("deploy --token {}", RANDOM),
    ("AWS_SECRET_ACCESS_KEY={}", f"/{RANDOM}"),
    ("SECRET_KEY_BASE={}", HEX * 8),
    ("MAPS_KEY={}", RANDOM),
    ("AccountKey={};Suffix=x", f"{RANDOM}=="),
    ("api_key => '{}'", RANDOM),
]
INNOCENT = [
    "password: required",
    "password: string",
    "Password: bcrypt",
    "password: stored in the vault",
    "The password is hashed",
    'password: "Enter 8 characters or more"',
    "password: 8文字以上にする",
    "password = read_password()",
    "password=settings.db_password",
    "password=$DB_PASSWORD",
    "password: <yours>",
    "password: ********",
    "token: ${{ secrets.DEPLOY }}",
    "token: sha256-of-the-request-v2",
    "max_tokens=4096",
    "api_key: STRIPE_API_KEY",
    "secret: /run/secrets/db1",
    f"cache_key={HEX}",
    f"commit {HEX}",
    "sk-learn-compatible-estimators-v2 and hf_hub_download_v2_file",
    "Basic i18n-internationalisation",
    "postgres://user:password@host/db",
    "https://kiln.invalid:8080?to=a@b.invalid",
    "git@git.invalid:kiln.git",
    "mysql -u root -p kiln",
    "Never commit a -----BEGIN PRIVATE KEY----- block",
]


@pytest.mark.parametrize(("frame", "secret"), SECRETS)
def test_a_credential_is_masked_and_nothing_else(frame, secret):
    text = frame.format(secret)
    assert mask(text) == frame.format(MASK)
    assert has_credential(text) and not has_credential(mask(text))
    assert secret not in mask(plain(text))


@pytest.mark.parametrize("text", INNOCENT)
def test_talk_about_credentials_is_left_alone(text):
    assert mask(text) == text and not has_credential(text)


def test_a_quoted_passphrase_is_masked_whole():
    assert mask('password = "blue 7 heron" # old') == f'password = "{MASK} {MASK} {MASK}" # old'


@pytest.mark.parametrize("joint", ["\n", "\r\n", "\n> ", "\n    ", "\\n", " "])
@pytest.mark.parametrize("headers", [[], ["Proc-Type: 4,ENCRYPTED", ""]])
def test_every_line_of_a_private_key_is_masked(joint, headers):
    lines = ["-----BEGIN RSA PRIVATE" + " KEY-----", *headers, RANDOM, RANDOM, "qq==", "-----END RSA PRIVATE KEY-----"]
    text = (joint if joint != " " or not headers else "\n").join([*lines, "Rotate it."])
    masked = mask(text)
    assert RANDOM not in masked and "qq==" not in masked
    assert masked.endswith("Rotate it.") and masked.count("\n") == text.count("\n")


@given(st.lists(st.sampled_from([*(frame.format(secret) for frame, secret in SECRETS), *INNOCENT])))
def test_lines_are_masked_alike_alone_and_together(lines):
    assert mask("\n".join(lines)) == "\n".join(map(mask, lines))


@pytest.mark.parametrize(
    ("text", "public"),
    [
        ("Ask <private>the account manager</private> first", "Ask  first"),
        ("a<PRIVATE>b\n\n<private>c</private>d</Private>e<private>f</private>", "ae"),
        ("Call <private>Ines\non Monday", "Call "),
        ("Run `ssh <private>gate</private>`", "Run `ssh `"),
        ("Wrap it in `<private>` tags, or </private>", "Wrap it in `<private>` tags, or </private>"),
        ("Use <private-key-file>", "Use <private-key-file>"),
    ],
)
def test_private_spans_are_left_out(text, public):
    assert without_private(text) == public
