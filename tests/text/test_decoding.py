import io

import pytest

from animawake.text.decoding import DecodingError, decode_text, open_text, validate_text

TEXT = "Søren’s crème brûlée"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_utf8_is_decoded_with_or_without_byte_order_mark(encoding):
    assert decode_text(TEXT.encode(encoding), "menu.txt") == TEXT
    assert open_text(io.BytesIO(TEXT.encode(encoding))).read() == TEXT


@pytest.mark.parametrize(
    ("content", "byte"), [(TEXT.encode("cp1252"), "F8"), (TEXT.encode("utf-16"), "FF"), ("a".encode("utf-16-le"), "00")]
)
def test_other_encodings_are_refused_with_remedy(content, byte):
    with pytest.raises(DecodingError, match=f"menu.txt is not UTF-8 .*0x{byte}.*UTF-16 or Windows-1252.*CSV UTF-8"):
        decode_text(content, "menu.txt")


def test_incomplete_last_character_is_omitted_only_when_truncated():
    content = "café".encode()[:-1]
    assert decode_text(content, "menu.txt", is_truncated=True) == "caf"
    with pytest.raises(DecodingError):
        decode_text(content, "menu.txt")


def test_invalid_byte_in_stream_fails_only_its_line():
    invalid_line, valid_line = open_text(io.BytesIO(b"caf\xe9\ntea"))
    assert validate_text(valid_line, "it") == "tea"
    with pytest.raises(DecodingError, match="0xE9"):
        validate_text(invalid_line, "it")
