"""The tables. Each row of an entity refers to its key, and an entity belongs to one workspace."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, Index, PrimaryKeyConstraint, UniqueConstraint, text
from sqlmodel import Field, SQLModel

from animawake.store.items import Change, Memory, Record


def _create_partial_index(table_name: str, column_name: str, *other_columns: str) -> Index:
    """Return an index of the rows in which `column_name` is not null."""
    condition = text(f"{column_name} IS NOT NULL")
    columns = ("entity", column_name, *other_columns)
    return Index(f"{table_name}_by_{column_name}", *columns, sqlite_where=condition, postgresql_where=condition)


class EntityRow(SQLModel, table=True):
    __tablename__ = "entity"
    __table_args__ = (UniqueConstraint("workspace", "name"),)

    key: int | None = Field(default=None, primary_key=True)
    workspace: str
    name: str
    position: int = 0  # of the last change; a writer locks this row until it commits
    deployed_at: datetime | None = None


class EntityScopedRow(SQLModel):
    entity: int = Field(foreign_key="entity.key")


class MemoryRow(Memory, EntityScopedRow, table=True):
    __tablename__ = "memory"
    __table_args__ = (
        PrimaryKeyConstraint("entity", "id"),
        Index("memory_by_position", "entity", "position"),
        Index("memory_by_kind", "entity", "kind", "status", "at"),
        Index("memory_by_pin", "entity", "pinned", sqlite_where=text("pinned = 1"), postgresql_where=text("pinned")),
        _create_partial_index("memory", "session_id"),
        _create_partial_index("memory", "successor"),
        _create_partial_index("memory", "supersedes"),
    )


class RecordRow(Record, EntityScopedRow, table=True):
    __tablename__ = "record"
    __table_args__ = (
        PrimaryKeyConstraint("entity", "id"),
        Index("record_by_time", "entity", "kind", "at"),
        Index("record_by_subject", "entity", "kind", "subject", "at"),
        Index("record_by_status", "kind", "status", "entity"),
    )


class ChangeRow(Change, EntityScopedRow, table=True):
    """The change log. Sync, undo, a dream's activity and the window's live updates read it."""

    __tablename__ = "change"
    __table_args__ = (
        PrimaryKeyConstraint("entity", "position"),
        Index("change_by_id", "entity", "id", unique=True),
        Index("change_by_subject", "entity", "subject"),
        Index("change_by_topic", "entity", "topic", "position"),
        _create_partial_index("change", "dream", "position"),
    )

    stamp: int  # random for each write, so that a cursor can detect that the change log was restored


class MentionRow(EntityScopedRow, table=True):
    """Which records name a memory, and which memories derive from it."""

    __tablename__ = "mention"
    __table_args__ = (PrimaryKeyConstraint("entity", "memory", "by"),)

    memory: str
    by: str
    topic: str
    at: datetime


class VectorRow(EntityScopedRow, table=True):
    """A local cache, outside the change log."""

    __tablename__ = "vector"
    __table_args__ = (PrimaryKeyConstraint("entity", "memory"),)

    memory: str
    model: str
    data: bytes


class LocalStateRow(EntityScopedRow, table=True):
    """Checkpoints, cursors and caches, which never sync."""

    __tablename__ = "note"
    __table_args__ = (PrimaryKeyConstraint("entity", "key"),)

    key: str
    value: Any = Field(sa_type=JSON)


class TokenRow(SQLModel, table=True):
    """A server's access token. Only its hash is stored."""

    __tablename__ = "token"

    hash: str = Field(primary_key=True)
    workspace: str
    entity: str | None = None  # the name of the only entity that it can access
    agent: bool
    audience: str | None = None
    label: str | None = None
    created_at: datetime


metadata = SQLModel.metadata
entities = metadata.tables["entity"]
memories = metadata.tables["memory"]
records = metadata.tables["record"]
changes = metadata.tables["change"]
mentions = metadata.tables["mention"]
vectors = metadata.tables["vector"]
local_state = metadata.tables["note"]
tokens = metadata.tables["token"]
