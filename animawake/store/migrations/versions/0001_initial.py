"""The first schema."""

from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.types import TypeEngine

revision = "0001"
down_revision = None

TEXT, TIME, INT, FLAG, JSON = sa.String(), sa.DateTime(timezone=True), sa.Integer(), sa.Boolean(), sa.JSON()


def upgrade() -> None:
    op.create_table(
        "entity",
        *build_columns(key=INT, workspace=TEXT, name=TEXT, position=INT),
        *build_columns(nullable=True, deployed_at=TIME),
        sa.PrimaryKeyConstraint("key"),
        sa.UniqueConstraint("workspace", "name"),
    )
    op.create_table(
        "token",
        *build_columns(hash=TEXT, workspace=TEXT, agent=FLAG, created_at=TIME),
        *build_columns(nullable=True, entity=TEXT, audience=TEXT, label=TEXT),
        sa.PrimaryKeyConstraint("hash"),
    )
    create_entity_table(
        "memory",
        ["id"],
        *build_columns(
            id=TEXT, position=INT, kind=TEXT, status=TEXT, origin=TEXT, at=TIME, recorded_at=TIME, pinned=FLAG
        ),
        *build_columns(nullable=True, ended_at=TIME, successor=TEXT, supersedes=TEXT, salience=sa.Float()),
        *build_columns(nullable=True, ref=TEXT, session=TEXT, session_id=TEXT, speaker=TEXT, project=TEXT, about=TEXT),
        *build_columns(state=JSON, sources=JSON, details=JSON, text=TEXT),
        *build_columns(nullable=True, lesson=TEXT),
    )
    op.create_index("memory_by_kind", "memory", ["entity", "kind", "status", "at"])
    op.create_index("memory_by_position", "memory", ["entity", "position"])
    pinned: dict[str, Any] = {"sqlite_where": sa.text("pinned = 1"), "postgresql_where": sa.text("pinned")}
    op.create_index("memory_by_pin", "memory", ["entity", "pinned"], **pinned)
    for column in ("session_id", "successor", "supersedes"):
        create_partial_index("memory", column)

    create_entity_table(
        "record",
        ["id"],
        *build_columns(id=TEXT, position=INT, kind=TEXT, status=TEXT, at=TIME, state=JSON, body=JSON, memories=JSON),
        *build_columns(nullable=True, subject=TEXT, private=JSON),
    )
    op.create_index("record_by_status", "record", ["kind", "status", "entity"])
    op.create_index("record_by_subject", "record", ["entity", "kind", "subject", "at"])
    op.create_index("record_by_time", "record", ["entity", "kind", "at"])

    create_entity_table(
        "change",
        ["position"],
        *build_columns(position=INT, stamp=INT, id=TEXT, topic=TEXT, subject=TEXT, field=TEXT, actor=TEXT, at=TIME),
        *build_columns(nullable=True, dream=TEXT, cause=TEXT),
        *build_columns(replaces=JSON, value=JSON),
    )
    op.create_index("change_by_id", "change", ["entity", "id"], unique=True)
    op.create_index("change_by_subject", "change", ["entity", "subject"])
    op.create_index("change_by_topic", "change", ["entity", "topic", "position"])
    create_partial_index("change", "dream", "position")

    create_entity_table("mention", ["memory", "by"], *build_columns(memory=TEXT, by=TEXT, topic=TEXT, at=TIME))
    create_entity_table("vector", ["memory"], *build_columns(memory=TEXT, model=TEXT, data=sa.LargeBinary()))
    create_entity_table("note", ["key"], *build_columns(key=TEXT, value=JSON))


def build_columns(*, nullable: bool = False, **types: TypeEngine[Any]) -> Iterator[sa.Column[Any]]:
    return (sa.Column(name, type_, nullable=nullable) for name, type_ in types.items())


def create_entity_table(table: str, key: list[str], *columns: sa.Column[Any]) -> None:
    owner = sa.Column("entity", INT, sa.ForeignKey("entity.key"), nullable=False)
    op.create_table(table, owner, *columns, sa.PrimaryKeyConstraint("entity", *key))


def create_partial_index(table: str, column: str, *other_columns: str) -> None:
    where = sa.text(f"{column} IS NOT NULL")
    op.create_index(
        f"{table}_by_{column}", table, ["entity", column, *other_columns], sqlite_where=where, postgresql_where=where
    )
