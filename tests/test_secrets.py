import base64
import random
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsvc.text.secrets import Secret, find_secrets, mask_secrets

# Everything is joined from parts, so that scanners do not take it for a real credential.
NOISE = "aB3dE5gH7j" * 4
LINES = textwrap.wrap(base64.b64encode(random.Random(0).randbytes(400)).decode(), 64)
BEGIN, END = (f"-----{edge} RSA PRIVATE " + "KEY-----" for edge in ("BEGIN", "END"))
SHAPES = [
    *[("api_key", prefix + NOISE) for prefix in ("sk-", "sk-proj-", "sk-ant-api03-", "ghp_", "hf_", "AIza", "pa-")],
    *[("api_key", prefix + NOISE) for prefix in ("sk_live_", "xoxb-12-", "glpat-", f"github_pat_{NOISE[:22]}_")],
    ("api_key", "AKIA" + NOISE[:16].upper()),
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
    "密码是保存在保险库里的",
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


@pytest.mark.parametrize("unit", ["a", "eyJ-", "sk-", "token=$", "://a:", "password is ", 'password="', BEGIN, " "])
def test_long_repetitive_text_does_not_hang(unit):
    find_secrets(unit * (200_000 // len(unit)))


def test_a_token_right_after_a_private_key_is_masked_too():
    token = ".".join(["eyJ" + NOISE, NOISE, NOISE])
    assert mask_secrets("\n".join([BEGIN, *LINES, END]) + token) == "[secret][secret]"
