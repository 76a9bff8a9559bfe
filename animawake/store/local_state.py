"""An entity's checkpoints, cursors and caches. They bypass the change log, and never sync."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import batched

from sqlalchemy import delete, func, insert, select

from animawake.store import queries
from animawake.store.database import Database
from animawake.store.keys import LocalKey
from animawake.store.tables import local_state


@dataclass(frozen=True)
class LocalState:
    """Forgetting any memory deletes the keys that start with `cache:`."""

    database: Database
    entity_key: int

    def get_value[T](self, key: LocalKey[T]) -> T | None:
        parameters = {"entity_key": self.entity_key, "values": [key]}
        rows = self.database.fetch_rows(queries.prepare_lookup(local_state, "key"), parameters)
        return rows[0].value if rows else None

    def get_values[T](self, prefix: LocalKey[T]) -> dict[str, T]:
        """Return the value of each key that starts with `prefix`, by the rest of its key."""
        has_prefix = func.substr(local_state.c.key, 1, len(prefix)) == prefix
        rows = self.database.fetch_rows(select(local_state).where(local_state.c.entity == self.entity_key, has_prefix))
        return {row.key.removeprefix(prefix): row.value for row in rows}

    def set_value[T](self, key: LocalKey[T], value: T | None) -> None:
        """A `value` of None deletes `key`."""
        self.set_values({key: value})

    def set_values[T](self, values: Mapping[LocalKey[T], T | None]) -> None:
        column = local_state.c
        rows = [{"entity": self.entity_key, "key": key, "value": value} for key, value in values.items()]
        with self.database.begin_transaction():
            if not self.database.is_sqlite:
                self.database.fetch_rows(queries.LOCK_ENTITY, {"entity_key": self.entity_key})
            for keys in batched(values, queries.MAX_BOUND_VALUES, strict=False):
                statement = delete(local_state).where(column.entity == self.entity_key, column.key.in_(keys))
                self.database.execute_write(statement)
            self.database.execute_write(insert(local_state), [row for row in rows if row["value"] is not None])
