"""The flourishing report: an entity's last seven days, in figures that each name the records that they count."""

from datetime import date, datetime
from enum import StrEnum
from typing import NotRequired, TypedDict

from pydantic import BaseModel, Field

from animawake import clock
from animawake.errors import Problem, RemedyAction
from animawake.store.entity_store import EntityStore
from animawake.store.record_types import NoFields, RecordType


class ReportBody(TypedDict):
    night: str
    since: str
    standing: str
    summary: str
    advice: str
    advice_problem: NotRequired[dict[str, object]]
    compared_with: str | None
    figures: list[dict[str, object]]
    highlights: list[dict[str, object]]


REPORT_RECORD = RecordType[ReportBody, NoFields]("report")


class ReportSection(StrEnum):
    ACTIVITY = "activity"
    LEARNING = "learning"
    WISDOM_IN_USE = "wisdom in use"
    MEMORY_HEALTH = "memory health"


class Standing(StrEnum):
    FLOURISHING = "flourishing"
    STEADY = "steady"
    QUIET = "quiet"
    NEEDS_ATTENTION = "needs attention"


class FigureName(StrEnum):
    MEMORIES_STORED = "memories stored"
    SESSIONS = "sessions"
    RECALLS = "recalls"
    INSIGHTS_RECORDED = "insights recorded"
    WISDOMS_FORMED = "wisdoms formed"
    TOTAL_WISDOMS = "wisdoms in all"
    WISDOMS_USED = "wisdoms used"
    TIMES_HELPED = "times it helped"
    TIMES_MISLED = "times it misled"
    DISPUTED_MEMORIES = "disputed memories"
    PROPOSALS_WAITING = "proposals waiting"
    DREAMS_COMPLETED = "dreams completed"
    DREAMS_FAILED = "dreams failed"


class HighlightName(StrEnum):
    NEWLY_LEARNED = "newly learnt"
    HELPED_MOST = "helped most"
    MISLED_MOST = "misled most"
    RECALLED_MOST = "recalled most"


class Figure(BaseModel):
    section: ReportSection
    name: str  # a `FigureName`, unless a later version wrote the report; shown after `value`
    value: int
    before: int | None = None  # `value` in the report of `compared_with`
    ids: list[str] = []  # the newest of the counted memories or records


class Highlight(BaseModel):
    name: str
    id: str  # of a memory
    text: str = ""  # not stored, so that forgetting the memory removes it from the report


class FlourishingReport(BaseModel):
    id: str
    entity: str
    night: date
    since: datetime
    at: datetime
    standing: Standing
    summary: str
    advice: str  # the one recommended action
    advice_problem: Problem | None = Field(default=None, exclude=True)  # `advice` in parts, only if it has an action
    compared_with: date | None  # the night of the baseline report
    figures: list[Figure]
    highlights: list[Highlight]

    @property
    def advice_action(self) -> RemedyAction | None:
        return self.advice_problem.action if self.advice_problem else None


def list_reports(
    entity_store: EntityStore, limit: int | None = None, offset: int | None = None
) -> list[FlourishingReport]:
    """Return them newest first, without the highlights whose memory is forgotten or outside the caller's audiences."""
    records = entity_store.list_records(REPORT_RECORD, until=clock.get_max_valid_time(), limit=limit, offset=offset)
    reports = [
        FlourishingReport.model_validate({**record.body, "id": record.id, "entity": entity_store.name, "at": record.at})
        for record in records
    ]
    memories = entity_store.get_memories(highlight.id for report in reports for highlight in report.highlights)
    for report in reports:
        report.highlights = [
            Highlight(name=highlight.name, id=highlight.id, text=memories[highlight.id].text)
            for highlight in report.highlights
            if highlight.id in memories
        ]
    return reports
