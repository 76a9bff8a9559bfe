"""Every secret here is fictional, and is assembled at run time so that secret scanners don't flag this file."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from animawake.text.redaction import redact_json, redact_secrets

RANDOM_TOKEN = "q7Zk2Lm9Xw4Tb8Rv1Nc5Hd3Jf6Gs0PyAe2Uo7Ki4"
PEM_BOUNDARY = "-----{} RSA PRIVATE KEY-----"
SECRET_CASES = [
    *[
        ("The key is {}.", prefix + RANDOM_TOKEN)
        for prefix in ("sk-", "sk-ant-api03-", "ghp_", "hf_", "AIza", "xoxb-12-")
    ],
    ("密钥是{}，别外传", "sk_live_" + RANDOM_TOKEN),
    ("id {} in eu-west-1", "AKIA" + RANDOM_TOKEN[:16].upper()),
    ("cookie={};", f"eyJ{RANDOM_TOKEN}.eyJ{RANDOM_TOKEN}.{RANDOM_TOKEN}"),
    ("Use postgres://app:{}@db.example/shop, or ask ana@example.org", "p@ss:word"),
    ("redis://:{}@cache:6379", "plain"),
    ("curl -H 'Authorization: Bearer {}' https://example.org", RANDOM_TOKEN),
    ("Authorization: Basic {}", "YW5hOnNlc2FtZQ=="),
    ("AWS_SECRET_ACCESS_KEY={}\nREGION=eu", RANDOM_TOKEN[:20] + "/" + RANDOM_TOKEN[20:]),
    ('{{"api_key": "{}", "n": 1}}', "123e4567-e89b-12d3-a456-426614174000"),
    *[
        (text, RANDOM_TOKEN)
        for text in ("https://{}@git.example/a", "STRIPE_KEY={}", "The key is {}.", "run --api-key {} -v")
    ],
    *[(text, "hunter22") for text in ("mysql --password {} db", "curl -su a -u ana:{} x", "Server=x;Pwd={};")],
    ("<password>{}</password>", "hunter22"),
    ("smtp://ana@example.org:{}@mail.example/x", "pa/ss"),
    ('passphrase = "{}"', "correct horse battery"),
    ("DB_PASSWORD={} make run", "sesame"),
    ("The wifi password is {}.", "hunter22"),
    (
        "Here:\n{}\nThanks",
        f"{PEM_BOUNDARY.format('BEGIN')}\nProc-Type: 4,ENCRYPTED\n\n{RANDOM_TOKEN}\nab==\n{PEM_BOUNDARY.format('END')}",
    ),
    ("Without armor: {} and so on", f"MIIEowIBAAK{RANDOM_TOKEN}\n{RANDOM_TOKEN}\nab=="),
    *[
        (text, "Tolv4kQ9zum")
        for text in (
            "The password for the loft camera is {}, says Ines.",
            "We changed the kiosk password to {} today.",
            "Use {} as the guest password.",
            "mysqldump -u etl -p{} ledger",
            "sqlplus etl/{}@orcl",
            "ALTER USER etl IDENTIFIED BY '{}';",
            "site,password,owner\nmail,{},Ines",
            "| Host | Password |\n|---|---|\n| nas | {} |",
            "db1:5432:ledger:etl:{}",
            "machine ftp.example login ines password {}",
            "Das Passwort für den Router lautet {}.",
            "打印机的密码是{}，别外传",
            "İzmir şifre: {}",
        )
    ],
    *[("MAIL_PASSWORD={}\nPORT=25", value) for value in ("$tolvQzum471", "a;b~c!d$e", "~tolvqzum!", "x7" * 300)],
    ("db:\n  password: {}\n  port: 5432", "sunflower"),
    ("Cut short: {} and so on", f"{PEM_BOUNDARY.format('BEGIN')}\\n{RANDOM_TOKEN}\\n{RANDOM_TOKEN}"),
]
SECRET_TEXTS = [template.format(secret) for template, secret in SECRET_CASES]
NON_SECRET_TEXTS = [
    "Rotate the password monthly",
    "The password is stored in the vault. Password: required. The token is short-lived.",
    "Fixed in 3f786850e387550fdab836ed7e6dc881de23001b, request 123e4567-e89b-12d3-a456-426614174000.",
    "password = os.environ['DB_PASSWORD']; api_key=settings.api_key; token: ${GITHUB_TOKEN}; open(password=password)",
    "postgres://app:${PASSWORD}@db/shop and http://localhost:8080/@ana and ssh://git@example.org:22/x",
    "Branch task-1234-make-the-importer-stream uses sk-learn-compatible-estimators and hf_hub_download.",
    f"A key file starts with {PEM_BOUNDARY.format('BEGIN')} and ends with {PEM_BOUNDARY.format('END')}.",
    "The password is Argon2id hashed. The cache key is 3f786850e387550fdab836ed7e6dc881de23001b.",
    f"PUBLIC_KEY={RANDOM_TOKEN[::-1]}, the key getUserAccountSettingsV2Response, and https://medium.example/@ana",
    "max_token=4096, secret: prod-database-credentials, and the password is 12-character",
    "open_pool(password=pool_pw), then password = salted2 and privateKey: Uint8Array",
    "The ID token is ES256-signed, and the password is bcrypt10-hashed. The password policy is strict2027.",
    "existingSecret: queue-eu3b-login",
    "mysql -u etl -p ledger && mkdir -p build2027 && docker run -u 1000 -p 8080:80 web",
    "DB_PASSWORD=$POSTGRES_PASSWORD\nPassword: required\nDas Passwort ist abgelaufen.",
]


@pytest.mark.parametrize(("template", "secret"), SECRET_CASES)
def test_only_secret_is_replaced(template, secret):
    assert redact_secrets(template.format(secret)) == (template.format("[redacted]"), 1)


@pytest.mark.parametrize("text", NON_SECRET_TEXTS)
def test_hashes_identifiers_and_prose_are_unchanged(text):
    assert redact_secrets(text) == (text, 0)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(SECRET_TEXTS + NON_SECRET_TEXTS) | st.text(max_size=5), max_size=5))
def test_redaction_is_idempotent(fragments):
    redacted_text, _ = redact_secrets(" ".join(fragments))
    assert redact_secrets(redacted_text) == (redacted_text, 0)
    assert RANDOM_TOKEN not in redacted_text


def test_json_member_name_labels_its_value():
    details = {"db_password": "sunflower", "key": "3f786850e387550fdab8", "nested": [{"apiKey": RANDOM_TOKEN}]}
    expected = details | {"db_password": "[redacted]", "nested": [{"apiKey": "[redacted]"}]}
    assert redact_json(details) == (expected, 2)
