"""`animawake report`."""

from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import typer

from animawake.cli.context import open_entity
from animawake.cli.options import EntityOption, JsonOption
from animawake.cli.output import print_result
from animawake.text.formatting import truncate_text

if TYPE_CHECKING:
    from animawake.dream.report import FlourishingReport

app = typer.Typer()

_NO_REPORTS_MESSAGE = "No report yet; each night's dream writes one."


@app.command("report")
def show_report(
    list_all: Annotated[bool, typer.Option("--all", help="List every report, newest first.")] = False,
    show_ids: Annotated[bool, typer.Option("--ids", help="Show the memories and records behind each figure.")] = False,
    entity_name: EntityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the flourishing report: how the entity's last seven days went, and one thing to do."""
    with open_entity(entity_name) as entity:
        reports = entity.list_reports(None if list_all else 1)
    if list_all:
        print_result(reports, as_json, _format_report_list)
    else:
        report = reports[0] if reports else None
        print_result(report, as_json, lambda _: _format_report(report, show_ids) if report else _NO_REPORTS_MESSAGE)


def _format_report_list(reports: list[FlourishingReport]) -> str:
    lines = [f"{report.night}  {report.standing}. {report.summary}" for report in reports]
    return "\n".join(lines) or _NO_REPORTS_MESSAGE


def _format_report(report: FlourishingReport, show_ids: bool) -> str:
    comparison = f"; changes are since {report.compared_with}" if report.compared_with else ""
    lines = [f"{report.entity}: {report.standing} (the seven days to {report.night}{comparison})", report.summary]
    lines += ["", f"To do: {report.advice}"]
    if report.highlights:
        lines.append("")
    for highlight in report.highlights:
        lines.append(f"{highlight.name.capitalize():<15}{highlight.id[:8]}  {truncate_text(highlight.text)}")
    for section, figures in groupby(report.figures, lambda figure: figure.section):
        lines += ["", section.capitalize()]
        for figure in figures:
            difference = 0 if figure.before is None else figure.value - figure.before
            lines.append(f"  {figure.name:<20}{figure.value:>8,}" + (f"  ({difference:+,})" if difference else ""))
            if show_ids and figure.ids:
                lines.append(f"      {' '.join(item_id[:8] for item_id in figure.ids)}")
    return "\n".join(lines)
