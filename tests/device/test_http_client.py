import pytest

from animawake.device.http_client import normalize_server_url
from animawake.errors import InvalidInputError, PermissionDeniedError


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (" Memory.Example.org/ ", "https://memory.example.org"),
        ("HTTPS://example.org/memory/v1/", "https://example.org/memory"),
        ("localhost:8750", "http://localhost:8750"),
        ("http://[::1]:8750", "http://[::1]:8750"),
    ],
)
def test_server_url_is_normalized(url, expected):
    assert normalize_server_url(url, plain_http=False) == expected


def test_remote_plain_http_needs_the_flag_and_invalid_urls_are_rejected():
    for url in ("http://example.org", "http://127.0.0.1.example.org"):
        with pytest.raises(PermissionDeniedError):
            normalize_server_url(url, plain_http=False)
        assert normalize_server_url(url, plain_http=True) == url
    for url in ("", "ftp://example.org", "https://me:secret@example.org", "example.org:port"):
        with pytest.raises(InvalidInputError):
            normalize_server_url(url, plain_http=True)
