"""Reads a PostgreSQL database: its table definitions, and the rows of the lookups that the user configured."""

import re
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property

from animawake.errors import NotFoundError, PermissionDeniedError, UnavailableError
from animawake.settings import PostgresSource
from animawake.sources.connectors.base import (
    READ_TIMEOUT_SECONDS,
    LookupOperation,
    LookupRequest,
    ReadBudget,
    decode_content,
)

MAX_ROWS = 20
MAX_ROW_LENGTH = 4000  # characters

_SELECT_TABLE_NAMES = """
    SELECT c.oid::regclass::text FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm') AND NOT relispartition AND nspname !~ '^(pg_|information_schema)'
    AND has_schema_privilege(n.oid, 'USAGE') LIMIT 10000"""
_SELECT_TABLE_DEFINITION = """
    SELECT left(concat_ws(E'\\n', obj_description(attrelid, 'pg_class'), 'Columns: ' || string_agg(
        concat(attname, ' ', format_type(atttypid, atttypmod), ' (' || col_description(attrelid, attnum) || ')'),
        ', ' ORDER BY attnum)), 20000)
    FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped GROUP BY attrelid"""
# A table's name is often an ordinary word too, so it matches only as code or next to the word "table".
_TABLE_MENTION = re.compile(r"`([\w.]+)`|\b(?=(\w+) (?:table|view)\b)|\btable (\w+(?:\.\w+)?)|\b([^\W_]+[_.]\w+)", re.I)


@dataclass
class PostgresConnector:
    source_name: str
    source: PostgresSource
    budget: ReadBudget
    password: str | None = field(default=None, repr=False)

    def find_lookups(self, text: str, project: str | None) -> Iterator[LookupRequest]:
        for lookup in self.source.lookups:
            for match in lookup.pattern.finditer(text):
                if parameter := match[1] if lookup.pattern.groups else match[0]:
                    yield LookupRequest(LookupOperation.ROWS, match[0], match[0], _limit_query(lookup.query), parameter)
        for mention in map("".join, _TABLE_MENTION.findall(text)):
            if table_name := self._table_names.get(mention.lower().removeprefix("public.")):
                yield LookupRequest(LookupOperation.TABLE, table_name, mention, _SELECT_TABLE_DEFINITION, table_name)

    def run_lookup(self, request: LookupRequest) -> str:
        rows = self._stream_rows(request.sql, request.sql_parameter)
        content = self.budget.read_stream(self.source_name, request, rows)
        if not content:
            raise NotFoundError(f"The source {self.source_name!r} has no such row or table")
        return decode_content(content)

    def check_connection(self) -> None:
        _ = self._table_names
        for lookup in self.source.lookups:
            rows = self._stream_rows(_limit_query(lookup.query), None)
            self.budget.read_stream(self.source_name, LookupRequest(LookupOperation.ROWS, ""), rows)

    @cached_property
    def _table_names(self) -> dict[str, str]:
        """Each table's name as SQL needs it, by its unquoted lower-case name."""
        request = LookupRequest(LookupOperation.LIST, "tables")
        listing = self.budget.read_stream(self.source_name, request, self._stream_rows(_SELECT_TABLE_NAMES))
        return {name.replace('"', "").lower(): name for name in decode_content(listing).splitlines()}

    def _stream_rows(self, sql: str, *parameters: str | None) -> Generator[bytes]:
        """Run one statement (the extended protocol rejects a second) in a read-only transaction that never commits."""
        try:
            import psycopg
        except ImportError:
            raise UnavailableError(
                "The PostgreSQL driver is not installed", "run `pip install 'animawake[postgres]'`"
            ) from None
        try:
            connection = psycopg.connect(
                self.source.url, password=self.password, connect_timeout=READ_TIMEOUT_SECONDS, client_encoding="utf8"
            )
            with closing(connection):
                connection.read_only = True
                connection.execute(f"SET LOCAL statement_timeout = {READ_TIMEOUT_SECONDS * 1000}")
                for (line,) in psycopg.RawCursor(connection).execute(sql, parameters, prepare=True):
                    yield f"{line}\n".encode()
        # The server's error messages quote values, so they are not included.
        except psycopg.errors.QueryCanceled:
            raise PermissionDeniedError(
                f"A lookup of the source {self.source_name!r} timed out after {READ_TIMEOUT_SECONDS} seconds",
                "narrow its query",
            ) from None
        except psycopg.DataError:
            raise NotFoundError(f"The source {self.source_name!r} has no such row") from None
        except psycopg.OperationalError:
            raise UnavailableError(
                f"The database of the source {self.source_name!r} can't be reached", "check its URL and password"
            ) from None
        except psycopg.Error as error:
            raise PermissionDeniedError(
                f"A lookup of the source {self.source_name!r} failed ({type(error).__name__})",
                "its query must be one SELECT",
            ) from None


def _limit_query(sql: str) -> str:
    """Wrap `sql` so that it returns at most `MAX_ROWS` rows, each as JSON of at most `MAX_ROW_LENGTH` characters."""
    subquery = sql.strip().rstrip(";")
    return (
        f"SELECT left(row_to_json(lookup_row)::text, {MAX_ROW_LENGTH}) FROM ({subquery}\n) lookup_row LIMIT {MAX_ROWS}"
    )
