"""Leak rate and false-redaction rate of `redact_secrets`.

Each file has the columns label (`secret` or `harmless`), category and template. In a template, `⏎` is a line break and
`«kind»` is replaced by a generated secret of that kind. The files in `data/` are fictional and model-labelled; the
rules were not tuned on `secrets-held-out.tsv`.
"""

import argparse
import base64
import random
import re
import string
import uuid
from collections import Counter
from pathlib import Path

from animawake.text.redaction import redact_secrets
from benchmarks.datasets import BUNDLED_DATA_DIRECTORY, read_tsv

SAMPLES_PER_TEMPLATE = 20
LEAKED_SUBSTRING_LENGTH = 5
WORDS = ("harbor", "maple", "falcon", "winter", "copper", "lantern", "otter", "meadow")


def generate_secret(generator: random.Random, kind: str) -> str:
    def sample_characters(alphabet: str, length: int) -> str:
        return "".join(generator.choices(alphabet, k=length))

    alphanumeric = string.ascii_letters + string.digits
    return {
        "password": sample_characters(alphanumeric, generator.randint(8, 15)) + sample_characters(string.digits, 1),
        "symbols": sample_characters(alphanumeric, 5)
        + sample_characters("$;~!#%&*^@", 1)
        + sample_characters(alphanumeric, 6)
        + sample_characters("!#$%7", 1),
        "letters": sample_characters(string.ascii_letters, generator.randint(10, 16)),
        "lowercase": sample_characters(string.ascii_lowercase, 12),
        "word": generator.choice(WORDS).capitalize() + str(generator.randint(10, 2030)) + generator.choice(["", "!"]),
        "digits": sample_characters(string.digits, 6),
        "hex": generator.randbytes(16).hex(),
        "base64": base64.b64encode(generator.randbytes(30)).decode(),
        "uuid": str(uuid.UUID(bytes=generator.randbytes(16))),
    }[kind]


def find_failures(template: str, generator: random.Random) -> list[str]:
    """Return the output for each sample in which part of the secret remains, or in which harmless text changed."""
    text = template.replace("⏎", "\n")
    if not (placeholder := re.search(r"«(\w+)»", text)):
        return [output] * SAMPLES_PER_TEMPLATE if (output := redact_secrets(text)[0]) != text else []
    failures = []
    for _ in range(SAMPLES_PER_TEMPLATE):
        secret = generate_secret(generator, placeholder[1])
        output = redact_secrets(text.replace(placeholder[0], secret))[0]
        starts = range(len(secret) - LEAKED_SUBSTRING_LENGTH + 1)
        substrings = (secret[start : start + LEAKED_SUBSTRING_LENGTH] for start in starts)
        if any(substring in output and substring not in text for substring in substrings):
            failures.append(output)
    return failures


def print_rates(path: Path, show_failures: bool) -> None:
    rows = read_tsv(path)
    template_counts: Counter[str] = Counter()
    failure_counts: Counter[str] = Counter()
    for row in rows:
        failures = find_failures(row["template"], random.Random(row["template"]))
        template_counts[row["label"]] += 1
        failure_counts[row["label"]] += len(failures)
        if failures and show_failures:
            print(f"  {row['label']} {row['category']} {len(failures)}/{SAMPLES_PER_TEMPLATE}: {failures[0]!r}")
    for label, name in {"secret": "leak rate", "harmless": "false-redaction rate"}.items():
        rate = failure_counts[label] / (template_counts[label] * SAMPLES_PER_TEMPLATE)
        print(f"{path.name}: {name} {rate:.1%} over {template_counts[label]} templates")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--failures", action="store_true", help="Print one failing sample of each template.")
    arguments = parser.parse_args()
    for path in arguments.paths or sorted(BUNDLED_DATA_DIRECTORY.glob("secrets-*.tsv")):
        print_rates(path, arguments.failures)
