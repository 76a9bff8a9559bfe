import pytest

from animawake.api.source_locations import SourceKind, parse_location
from animawake.errors import InvalidInputError


@pytest.mark.parametrize(
    ("url", "expected_url", "expected_password"),
    [
        ("postgres://app@db/shop", "postgresql://app@db/shop", None),
        ("POSTGRESQL://app:s%40me@db:5433/shop", "postgresql://app@db:5433/shop", "s@me"),
        ("postgresql://app:se/sa?m#e@[::1]/shop", "postgresql://app@[::1]/shop", "se/sa?m#e"),
        ("postgresql:///shop?port=1&password=sesame&host=/run", "postgresql:///shop?host=%2Frun&port=1", "sesame"),
    ],
)
def test_password_is_separated_from_postgres_url(url, expected_url, expected_password):
    location = parse_location(SourceKind.POSTGRES, url, None)
    assert location.settings == {"url": expected_url}
    assert location.password == expected_password


@pytest.mark.parametrize("url", ["postgresql://app:a@sesame@db/shop", "postgresql://app:sesame/shop", "mysql://sesame"])
def test_invalid_postgres_url_is_rejected_without_quoting_it(url):
    with pytest.raises(InvalidInputError, match="percent-encoded") as error:
        parse_location(SourceKind.POSTGRES, url, None)
    assert "sesame" not in str(error.value)
