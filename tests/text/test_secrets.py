import base64
import json
import random
import subprocess
import sys
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsvc.text.secrets import Secret, find_secrets, mask_secrets, masked_slice

# Everything is joined from parts, so that scanners do not take it for a real credential.
NOISE = "aB3dE5gH7j" * 4
LINES = textwrap.wrap(base64.b64encode(random.Random(0).randbytes(400)).decode(), 64)
BEGIN, END = (f"-----{edge} RSA PRIVATE " + "KEY-----" for edge in ("BEGIN", "END"))
SHAPES = [
    *[("api_key", prefix + NOISE) for prefix in ("sk-", "sk-proj-", "sk-ant-api03-", "ghp_", "hf_", "AIza", "pa-")],
    *[("api_key", prefix + NOISE) for prefix in ("sk_live_", "xoxb-12-", "glpat-", f"github_pat_{NOISE[:22]}_")],
    ("api_key", "AKIA" + NOISE[:16].upper()),
    *[("api_key", prefix + NOISE) for prefix in ("glrt-", "gldt-", "AKC", "sq0csp-aB3", "memsvc_-_a")],
    ("api_key", "0a1b2c3d" * 4 + "-us12"),
    ("jwt", ".".join(["eyJ" + NOISE, "eyJ" + NOISE, NOISE])),
    ("private_key", "\n".join([BEGIN, *LINES, END])),
    ("private_key", "\\n".join([BEGIN, *LINES, END])),
    ("private_key", "\n".join([BEGIN, *LINES[:2]])),
    ("private_key", "\n".join(LINES[2:5])),
]
IN_CONTEXT = [
    ("Authorization: Bearer {}", NOISE),
    ("Authorization: Basic {}", "dXNlcjpw" + "YXNzMQ=="),
    ("postgres://app:{}@db.example/main", "p@ss" + "word"),
    ("redis://:{}@db.example", "swordfish"),
    ("DB_PASSWORD={} make run", "swordfish"),
    ("password: {}", "swordfish"),
    ("https://db.example/?token={}&page=2", NOISE),
    ('"password": "{}",', "correct horse battery"),
    ("api_key: {}", NOISE),
    ("**API key:** `{}`", NOISE),
    ("AWS_SECRET_ACCESS_KEY={}", NOISE + "/+a"),
    ("My password is {}.", "hunter2"),
    ("The password for the staging database is {}, Ann says", "Tr0ub4dor&3"),
    ("数据库密码是{}，别忘了", "abc123"),
    ("密码：{}。", "swordfish"),
    *[
        (template, "fig" + "Leaf2290z")
        for template in [
            'password        =     "{}"',
            "MAPS_KEY={}",
            "SECRET_KEY_BASE={}",
            "DB_PASSWORD_PROD = {}",
            "https://maps.example/?key={}&zoom=3",
            "SET PASSWORD FOR ada = '{}';",
            "stripeKey: '{}'",
            "Server=db;Uid=sa;Pwd={};Database=shop",
            "config['password'] = '{}'",
            "<password>{}</password>",
            "| Password | {} |",
            "curl -s https://db.example -u ada:{} -o out",
            "curl --user 'ada:{}' https://db.example",
            "mysqldump -h db -u root -p{} shop",
            "mysql -uroot -p'{}'",
            "tool --password {} --verbose",
            "tool --api-key {}",
            "sshpass -p {} ssh -p 2222 ada@db.example",
            "redis-cli -h db -a {} ping",
            "docker login -u ada -p {}",
            "sqlcmd -S db -U sa -P {}",
            "echo '{}' | sudo -S ls",
            "ALTER ROLE app WITH LOGIN PASSWORD '{}';",
            "create user 'a'@'%' identified with caching_sha2_password by '{}';",
            "The router login is ada / {}.",
            "Credentials for the wiki: `ada` / `{}`",
            "Log in with ada/{} first",
            "user ada, password {}",
            "I changed the password to {}.",
            "the mail password (`{}`)",
            "后台账号是 admin / {}，别外传",
            "账号密码：ada / {}",
            "用户名 ada 密码{}。",
            "密码已经重置为{}",
            "Password:\n{}",
            "**Password:**\n\n```\n{}\n```",
            "## Router password\n\n{}",
            "## Passwords\n- Shed: in the vault\n- Router: {}",
            "use {} as the password",
            "my pw is {}",
            "the password that Ann chose last week, {}, still works",
            "What is the password?\n{}",
            "Which password does the router have? I need it to go on.\nTry {}, I think",
            "| user | password | since |\n|---|---|---|\n| bo | none | 2020 |\n| ada | `{}` | win2019r2 |",
            "user,password\nada,{}",
            "- name: DB_PASSWORD\n  value: {}",
            '{{"name": "API_TOKEN", "value": "{}"}}',
            '<add key="DbPassword" value="{}" />',
            'password: str = "{}"',
            'const apiKey: string | undefined = "{}";',
            "host / user / password: db01 / ada / {}",
            "host / user / password\ndb01 / ada / {}",
            "db.example / ada / {}",
            "Das Passwort für den Router lautet {}.",
            "Le mot de passe est {}",
            "La contraseña del correo es {}",
            "Пароль от почты: {}",
            "パスワードは{}です",
            "비밀번호는 {}입니다",
        ]
    ],
    ("mysql -u root -p{} shop", "swordfish"),
    ("| user | password |\n|---|---|\n| ada | {} |", "swordfish"),
    ("Pay with {}, until 12/29", "4111 1111 " + "1111 1111"),
    ("卡号{}。", "37828224" + "6310005"),
    ("create user app password '{}'", "sword fish"),
    ("HMAC_KEY={}", "swordfishsupper"),
    ("JWT_KEY={}", "s3cr3t-v4lu3"),
    ("The login is admin / {}.", "swordfish"),
    ('{{"password": "{}"}}', 'ab\\"cd1'),
]
HARMLESS = [
    "Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "\n".join(["9fceb02d" * 8] * 3),
    "Request 123e4567-e89b-12d3-a456-426614174000 failed with ERR_TK_2210",
    "Invalid token: ERR_TK_2210",
    "max_tokens=4096, max_token=128000, token: 4096",
    "password=$DB_PASSWORD api_key: ${OPENAI_API_KEY} token=<your token> secret={{ vault.secret }}",
    "Authorization: Bearer $TOKEN, or Bearer YOUR_API_KEY",
    'api_key = os.environ["KEY"]; password = settings.password',
    "private_key: ~/.ssh/id_ed25519 and secret: /run/secrets/db1",
    "postgres://app:${PASSWORD}@db.example:5432/main and http://localhost:8080/@me",
    "The password is in the vault. The password is wrong! The token was auto-generated.",
    "Password: ask the owner. We use bearer authentication. The secret is patience.",
    "The encryption key is AES-256-GCM. Signing key: Ed25519. The password is bcrypt-hashed. 密钥是 RSA-2048",
    "cache_key=user9f8e7d6c5b primary_key=True PARTITION_KEY=tenant0042 sortKey: 'createdAt' JIRA_KEY=SHOP-1234",
    "SSH_KEY=deploy2026.pem PASSWORD_MIN_LENGTH=12 KMS_KEY_ID=0a1b2c3d4e5f PWD=/Users/ada OLDPWD=/tmp",
    "mysql -u root -p shop; mkdir -parents; docker run -p 3306:3306 mysql; docker run mongo -p 27017:27017",
    "curl -u ada:$TOKEN https://db.example; docker login --password-stdin; Use the --password flag.",
    "The login is slow / broken. Login: OAuth2/OIDC. The account is read/write. Sign in with Google / GitHub.",
    "The fault was identified by Ada. Send the password reset link. 密码长度至少8位，登录是 SSO / LDAP",
    'word = input("Password: ") + input("Again: ")',
    "If mysql is down, try ssh -p2222 db",
    "memsvc_search_requests_duration_seconds_bucket_sum",
    "密码是保存在保险库里的",
    "- The password stays in the vault <!-- m:3fa9c1d2e4f5 fact agent -->\nmemory/2026-01-05.md#L30-L41 (agent)",
    "- The password stays in the vault [id 3fa9c1d2e4f5]\nuser: which password? [id t3fa9c1d2e4f5a1]",
    "I forgot my password on Windows10 for user42. The password was 8-12 characters. Account Q3/FY2024 closed",
    "Order 4111 1111 1111 1112 at 1700000000000004, ratio 0.4111111111111111",
    "The password reset broke in 9fceb02 and v2.14.0-rc1, see src/auth2/reset_v2.py and OAuth2Client",
    "if not password:\n    return\nPASSWORD=\nREGION=west2\ndef login(password: str, retries: int = 3000): ...",
    "What is the password?\nAsk Ann, she set it up on 2026-01-05.",
    "| Setting | Value |\n|---|---|\n| Password | none |\n| Hostname | otter |",
    "sk-learn-pipeline-version-2 and task-0123456789abcdefghijklmnop",
    f"The file starts with {BEGIN} and is long.",
    "\n".join(["-----BEGIN CERTIFICATE-----", *LINES, "-----END CERTIFICATE-----"]),
]


@pytest.mark.parametrize(("kind", "secret"), SHAPES, ids=[f"{kind}-{n}" for n, (kind, _) in enumerate(SHAPES)])
def test_known_shapes(kind, secret):
    assert find_secrets(f"Use {secret} here") == [Secret(kind, 4, 4 + len(secret))]
    assert mask_secrets(f"请用{secret}登录") == "请用[secret]登录"


@pytest.mark.parametrize(("template", "secret"), IN_CONTEXT, ids=range(len(IN_CONTEXT)))
def test_only_the_value_is_masked(template, secret):
    masked = mask_secrets(template.format(secret))
    assert masked == template.format("[secret]")
    assert not find_secrets(masked)


@pytest.mark.parametrize("text", HARMLESS, ids=range(len(HARMLESS)))
def test_ordinary_text_is_left_alone(text):
    assert mask_secrets(text) == text


PARTS = [secret for _, secret in SHAPES] + [template.format(secret) for template, secret in IN_CONTEXT] + HARMLESS


@given(st.lists(st.sampled_from(PARTS), max_size=6), st.sampled_from([" ", "\n", ", ", "。"]))
def test_masking_twice_changes_nothing(parts, separator):
    masked = mask_secrets(separator.join(parts))
    assert mask_secrets(masked) == masked


@pytest.mark.parametrize("depth", [1, 2, 5])
def test_values_behind_json_escapes(depth):
    def encoded(text):
        text = f"first\n{text}\nlast"
        for _ in range(depth):
            text = json.dumps({"output": text})
        return text

    for template, secret in [*IN_CONTEXT, *(("{}", secret) for _, secret in SHAPES)]:
        assert mask_secrets(encoded(template.format(secret))) == encoded(template.format("[secret]"))
    for text in HARMLESS:
        assert mask_secrets(encoded(text)) == encoded(text)


def test_team_tokens(tmp_path):
    from memsvc.server.tokens import Tokens

    assert mask_secrets(f"Use {Tokens(tmp_path).new('ada')[0]}.") == "Use [secret]."


def test_no_cut_shows_part_of_a_secret():
    text = f"{'-' * 20_000} password = QQQQ7777 {'-' * 20_000}"
    for cut in range(20_000, 20_025):
        shown = masked_slice(text, 0, cut) + masked_slice(text, cut, len(text))
        assert set(shown) == set("- password = [secret]")


def test_the_journal_keeps_no_secret_that_crosses_a_cut(memory):
    start, end = "a " * 11_242 + "password = QQQQ7777 ", " password = QQQQ7777" + " a" * 3747
    memory.flush("s", messages=[{"role": "user", "content": start + "b " * 100_000 + end}])
    journal = "".join(file.read_text() for file in (memory.workspace / "journal").rglob("*.jsonl"))
    assert journal.count("[secret]") == 2
    assert "QQ" not in journal


@pytest.mark.parametrize("max_tokens", [None, 60])
def test_hits_are_masked_and_keep_their_lines(memory, max_tokens):
    lines = [f"# Otter token={NOISE}", "- Otter password: hunter2", "", BEGIN, *LINES[:3], END, "", "- Otter is done"]
    (memory.workspace / "MEMORY.md").write_text("\n".join(lines))
    memory.reindex()
    hits = memory.search("otter password", min_score=0, max_tokens=max_tokens).results
    assert any("Otter password: [secret]" in hit.snippet for hit in hits)
    assert not any(secret in repr(hits) for secret in (NOISE, "hunter2", *LINES))
    for hit in hits:
        assert hit.snippet.count("\n") == hit.end_line - hit.start_line
        assert all(entry.text in hit.snippet for entry in hit.entries)


CAPPED = """
import json, resource, sys
from memsvc.text.secrets import find_secrets
assert not find_secrets("Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8") and "detect_secrets" not in sys.modules
for unit in json.load(sys.stdin):
    print(repr(unit), flush=True)
    resource.setrlimit(resource.RLIMIT_CPU, (int(sum(resource.getrusage(0)[:2])) + 8, resource.RLIM_INFINITY))
    find_secrets("a-long-word-to-pass-the-first-check " + unit * (120_000 // len(unit)))
"""


def test_repetitive_text_stays_within_a_cpu_limit():
    """A pattern that is quadratic passes the limit on such a text, and the system ends the process."""
    units = [
        "a",
        "eyJ-",
        "sk-",
        "token=$",
        "://a:",
        "password is ",
        'password="',
        BEGIN,
        " ",
        "\\",
        "\\n",
        "a1",
        "_key",
    ]
    units += [
        "curl -u ",
        "mysql ",
        "login is a/",
        "--password ",
        "echo sudo",
        "密码",
        "aes1",
        *("password?\n", "|password|\n", "password,a\n", "pw\n- a\n", "- pw:\n", "pw: ", "pw/", "a.b / c / ", "4111 "),
        "A_KEY=",
        "sk-a1" * 200 + " ",
    ]
    run = subprocess.run([sys.executable, "-c", CAPPED], input=json.dumps(units), capture_output=True, text=True)
    assert run.returncode == 0, (run.stdout.splitlines()[-1:], run.stderr)


def test_a_token_right_after_a_private_key_is_masked_too():
    token = ".".join(["eyJ" + NOISE, NOISE, NOISE])
    assert mask_secrets("\n".join([BEGIN, *LINES, END]) + token) == "[secret][secret]"
