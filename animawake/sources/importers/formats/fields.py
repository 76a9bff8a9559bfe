"""Text normalization, and lenient Pydantic types for other programs' records."""

import re
import unicodedata
from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainValidator, model_validator

from animawake.sources.importers.formats.dates import parse_timestamp
from animawake.store.keys import DetailKey
from animawake.text.decoding import validate_text

EXTRA_FIELDS_DETAIL = DetailKey[list[str]]("fields")  # `name: value` for each structured field that no memory has
UNPAIRED_SURROGATE = "\ufdd0"  # a noncharacter that represents one until `normalization` replaces it
_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL_SEQUENCE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f\ufeff]")


def normalize_text(text: str) -> str:
    """Return `text` in NFC without controls. Half of an emoji, which chat exports have, becomes UNPAIRED_SURROGATE."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _SURROGATE.sub(UNPAIRED_SURROGATE, validate_text(text, "it")))
    return remove_controls(text).strip()


def remove_controls(text: str) -> str:
    """Remove the escape sequences, control characters and no-break spaces of text from a terminal or a web page."""
    return _CONTROL_SEQUENCE.sub("", text).replace("\xa0", " ")


def normalize_keyword(value: object) -> str:
    """Return the case-folded letters and digits of `value`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", str(value))).casefold()


def _coerce_text(value: object) -> object:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return normalize_text(str(value)) if isinstance(value, str | int | float) else value


def _coerce_tags(value: object) -> object:
    items = re.split("[,;]", value, maxsplit=1000) if isinstance(value, str) else value
    return [tag for item in items if (tag := _coerce_text(item))] if isinstance(items, list) else items


Timestamp = Annotated[datetime, PlainValidator(parse_timestamp)]
Keyword = Annotated[str, BeforeValidator(normalize_keyword)]
NormalizedText = Annotated[str, BeforeValidator(_coerce_text)]
Tags = Annotated[tuple[str, ...], BeforeValidator(_coerce_tags)]


class ExternalRecord(BaseModel):
    """Field names are the format's keys. Unknown keys are ignored, and null or an empty string means absent."""

    model_config = ConfigDict(defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _remove_empty_values(cls, data: object) -> object:
        return {key: value for key, value in data.items() if value not in (None, "")} if type(data) is dict else data
