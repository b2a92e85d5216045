import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsearch.text.credentials import MASK, has_credential, mask, secrets, without_private
from memsearch.text.markup import plain

# Joined at run time, so that secret scanners do not take this file for a leak.
RANDOM = "Zk3vQ9xLm2Pw7RtY" + "5nB8cD4fG6hJ1sAe"
HEX = "9f2c4e6a8b0d1f3e" + "5a7c9b2d4f6e8a0c"
PREFIXES = ["ghp_", "github_pat_", "glpat-", "xoxb-", "sk-", "sk-ant-api03-", "sk_live_", "AIza", "hf_", "npm_", "xai-"]
SECRETS = [
    *(("use {} here", prefix + RANDOM) for prefix in PREFIXES),
    *(
        (frame, "Vx7qLm29RtpZ")
        for frame in (
            'const kilnKey = "{}";',
            "CREATE LOGIN x WITH PASSWORD = N'{}';",
            "SET PASSWORD FOR 'a'@'%' = '{}';",
            "SET PASSWORD = PASSWORD('{}');",
            "sqlplus potter/{}@kiln",
            "jdbc:oracle:thin:potter/{}@db:1521/x",
            'client.login("admin", "{}")',
            'auth=("deploy", "{}")',
            'cfg.setPassword("{}");',
            'process.env.API_TOKEN || "{}"',
            "process.env.DB_PASSWORD ?? '{}'",
            'const API_KEY: &str = "{}";',
            'var password string = "{}"',
            'gh secret set API_KEY --body "{}"',
            "rabbitmqctl add_user app {}",
            "lftp -u bob,{} host",
            "mosquitto_pub -u a -P {}",
            "The wifi password's {}",
            "pw: {}",
            "Use {} as the password.",
            "`{}` is the admin password",
            "user admin, pass {}",
            "The token is {}",
            "Пароль от базы: {}",
            "Clave: {}",
            "Heslo: {}",
            "AUTH={}",
            "KILN_PAT={}",
        )
    ),
    ('API_KEY_EU="{}"', "/k9Xq+2bT7w="),
    ('DB_PASSWORD="{}"', "your9Xk2!q"),
    ("DB_PASSWORD={}", "Summer(2026)"),
    ("### Vendor API Key\n`{}`", f"vn_{HEX}"),
    ("Send `{}` with each call", f"vn_{HEX}"),
    ("password:\n  {}", "Vx7qLm29RtpZ"),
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
    ("DB_PASSWORD_STAGING={}", "stoneware"),
    ("export API_KEY_PROD={}", "kilnglaze"),
    ("JWT_SECRET={}", "potters-wheel"),
    ("SMTP_PASSWORD={}", "Xk9(aa{7"),
    ("DB_PASSWORD={}", "$ecr3t!x"),
    ("DB_PASSWORD={}", "Summer.Rain9"),
    ('password = "{}"', "kiln(glaze)"),
    ('password: "{}"', "{k7iln}.glaze"),
    ("SECRET_KEY = '{}'", "wheel.kiln.glaze"),
    ('os.environ["API_KEY"] = "{}"', "k7iln.glaze"),
    ("process.env.STRIPE_SECRET = '{}';", "kilnglaze"),
    ('os.Setenv("DB_PASSWORD", "{}")', "stoneware"),
    ("define('DB_PASSWORD', '{}');", "stoneware"),
    ('db_password: str = "{}"', "stoneware"),
    ('const dbPasswordProd = "{}"', "stoneware"),
    ('"clientSecret": "{}"', "k7i~ln.Glaze"),
    ("spring.datasource.password={}", "stoneware"),
    ("Server=db;User Id=sa;Password={};Encrypt=true", "Glaze!6x"),
    ("<password>{}</password>", "stoneware"),
    ('<add key="ApiKey" value="{}" />', "k7ilnGlaze2026"),
    ("- name: DB_PASSWORD\n  value: {}", "stoneware"),
    ("ENV DB_PASSWORD {}", "Glaze6x"),
    ("//registry.invalid/:_authToken={}", "kiln-7-glaze"),
    ('"auth": "{}"', RANDOM),
    ("X-Api-Key: {}", "k7ilnGlaze2026"),
    ("Cookie: sessionid={}", HEX),
    ("aws configure set aws_secret_access_key {}", RANDOM),
    ("CREATE USER kiln WITH PASSWORD '{}';", "stoneware"),
    ("alter role kiln with encrypted password '{}';", "stoneware"),
    ("CREATE USER kiln IDENTIFIED BY '{}';", "stoneware"),
    ("Log in as admin with password {}", "Zq81madeUp"),
    ("The password for the staging database is {} until May", "Zq81madeUp"),
    ("We changed the password to {} today", "Zq81madeUp"),
    ("The API key is {}", "k7ilnGlaze2026"),
    ("Login: potter@kiln.invalid / {}", "Zq81madeUp"),
    ("Contraseña: {}", "Zq81madeUp"),
    ("Das Passwort lautet {}", "Zq81madeUp"),
    ("export TOKEN={}", "Zq81madeUp"),
    ("apiKey: {}", "Zq81madeUp"),
    ("deploy --api-key {}", "Zq81madeUp"),
    ("Call it with API key {}", "Zq81madeUp7Kx"),
    ("user: potter, pass: {}", "Zq81madeUp"),
    ("İİİİİİİİİİİİİİİİİİİİ şifre: {}", "Zq81madeUp"),
    ("Senha: {}", "Zq81madeUp"),
    ("Mot de passe : {}", "Zq81madeUp"),
    ("Пароль: {}", "Zq81madeUp"),
    ("数据库密码是{}，别改", "Zq81madeUp"),
    ("パスワードは{}です", "Zq81madeUp"),
    ("sshpass -p {} ssh kiln", "stoneware"),
    ("sshpass -p '{}' ssh kiln", "a(b;c"),
    ("redis-cli -h cache -a {} ping", "stoneware"),
    ("docker login -u potter -p {}", "stoneware"),
    ("echo '{}' | sudo -S reboot", "stoneware"),
    ("mongosh --password {}", "Glaze6x"),
    ("openssl rsa -passin pass:{}", "stoneware"),
    ("keytool -list -storepass {}", "stoneware"),
    ("htpasswd -bc users potter {}", "stoneware"),
    ('ConvertTo-SecureString "{}" -AsPlainText', "stoneware"),
    ("machine kiln.invalid login potter password {}", "stoneware"),
    ("db.invalid:5432:kiln:potter:{}", "stoneware"),
    ("potter:{}@tcp(db:3306)/kiln", "stoneware"),
]
SECRETS += [
    ("Run vault login {} first", "s.Qm7x"),
    ("vault login -no-print {}", "Vx7qLm29RtpZ"),
    ("bao operator unseal {}", "Vx7qLm29RtpZ"),
    ("kilnctl login {}", "Vx7qLm29RtpZ"),
    ("DB_PASSWORD={}", "wet.clay.dries"),
    ("export KILN_SECRET={}", "wet.clay"),
    ("password: {}", "wet.clay.dries"),
    ("Open it using the passphrase {} to sign", "tangerine"),
    ("Log in as potter with password {}, then wait", "tangerine"),
    ("The password for staging is {} (ask first)", "wet-clay"),
    ("## Staging password\n\n{}\n", "tangerine"),
    ("## Passwords\n- staging: `{}`\n- Rotate them yearly.\n## Clay\nstoneware", "cone6fire"),
    ("Deploy token:\n```\n{}\n```", "abcdef123456"),
    ("| host | password | owner |\n|---|---|---|\n| kiln | {} | potter |\n| wheel | unknown | potter |", "tangerine"),
    ("user | API key\n--- | ---\npotter | `{}`", "abcdef123456"),
]
INNOCENT = [
    "When vault login fails, run vault login -method=oidc",
    "vault login $VAULT_TOKEN, or docker login registry1.kiln.invalid",
    "DB_PASSWORD=settings.db_password",
    "Sign in using the password manager.",
    "It fails when the password is wrong, or the passphrase is empty.",
    "Connect with password authentication",
    "## Passwords\nRotate them yearly.\n- bcrypt\n- Length: 12\n### Rules\nstrict",
    "## Password reset\nemails",
    "| token | value |\n|---|---|\n| color-gray-100 | white |\n| `KILN_TOKEN` | unset |",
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
    "PASSWORD_MIN_LENGTH=12",
    "DB_PASSWORD_FILE=db_password.txt",
    "TOKEN_URL=https://kiln.invalid/oauth2/token",
    'password = os.environ["DB_PASSWORD"]',
    "API_KEY=process.env.API_KEY",
    "connect(user=user, password=db_password)",
    'os.getenv("API_KEY", "")',
    'required = ["password", "username"]',
    'password = f"{prefix}"',
    "GITHUB_TOKEN=$(gh auth token)",
    "API_KEY=your-key-here",
    "secrets: inherit",
    'tokenizer = "cl100k_base_v2"',
    "Hash the password with argon2id",
    "The password reset link is valid for 15min",
    "The password is 12-character at least",
    "Pass --password instead of a prompt",
    "The token is refreshed by useAuth2Token",
    "Users are identified by email",
    "sshpass -p $KILN_PASSWORD ssh kiln",
    "docker run -p 5432:5432 postgres",
    "| `CRON_SECRET` | `2026-04-19T13:20:33Z` |",
    "token = SecureRandom.urlsafe_base64(32)",
    f"The commit for this pass: {HEX}",
    "Login: src/pages/Login2.tsx",
    'getSecret("kiln/db2")',
    f"It failed in req_{HEX}, on img_{HEX}.png",
    'readPassword("DB_PASSWORD_V2")',
    'cacheKey = "user42Profile"',
    "Use Argon2idV13 as the password hash",
    "Clave: usar siempre UTF-8",
    "first_pass: complete, second pass: 12 tests",
    "Never commit a -----BEGIN PRIVATE KEY----- block",
]


@pytest.mark.parametrize(("frame", "secret"), SECRETS)
def test_a_credential_is_masked_and_nothing_else(frame, secret):
    text = frame.format(secret)
    assert mask(text) == frame.format(MASK)
    assert has_credential(text) and not has_credential(mask(text))
    assert "\n" in frame or secret not in mask(plain(text))


@pytest.mark.parametrize("text", INNOCENT)
def test_talk_about_credentials_is_left_alone(text):
    assert mask(text) == text and not has_credential(text)


@pytest.mark.parametrize(
    ("text", "is_live"),
    [
        ("ghp_" + RANDOM, True),
        (f"API_KEY_PROD={HEX}", True),
        ("Log in with password Zq81madeUp", True),
        ("postgres://app:Zq81madeUp@db.kiln.invalid/x", True),
        ("postgres://app:Zq81madeUp@localhost/x", False),
        ("ghp_" + "X" * 36, False),
        (f"COLLATERAL_TOKEN=0x{HEX}1a2b3c4d", False),
        ("Token: config/oauth2-token-2026.json", False),
        ("ADMIN_PASSWORD=ChangeMe_Admin1", False),
        ("PGPASSWORD=postgres", False),
        ("password: Test1234!", False),
    ],
)
def test_only_some_secrets_look_live(text, is_live):
    assert {secret.looks_live for secret in secrets(text)} == {is_live}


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


SAMPLES = [*(frame.format(secret) for frame, secret in SECRETS), *INNOCENT]


@given(
    st.lists(st.sampled_from([text for text in SAMPLES if not text.startswith(("#", "|", "user |", "Deploy token"))]))
)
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
