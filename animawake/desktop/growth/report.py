"""Cards for the flourishing report, the weekly reflections and the totals."""

from functools import partial
from itertools import groupby

from PySide6.QtWidgets import QWidget

from animawake import clock
from animawake.api.llm import LlmStatus
from animawake.desktop.formatting import format_problem, join_with_dots, uppercase_first_letter
from animawake.desktop.tasks import AppSignals
from animawake.desktop.widgets.banner import create_banner
from animawake.desktop.widgets.controls import create_button, create_label, create_paragraph, create_progress_bar
from animawake.desktop.widgets.layout import (
    STRETCH,
    ClickableTile,
    ContentContainer,
    ResponsiveRow,
    align_top,
    create_card,
    create_column,
    create_row,
)
from animawake.desktop.widgets.text_view import create_text_view, highlight_quotes
from animawake.dream.report import Figure, FlourishingReport, Highlight
from animawake.memory.views import MemoryView
from animawake.text.formatting import format_counter, truncate_text

BREAKPOINT_WIDTH = 740


def create_report_card(signals: AppSignals, report: FlourishingReport) -> QWidget:
    baseline_night = report.compared_with
    baseline_text = f"against {baseline_night.day} {baseline_night:%b}" if baseline_night else None
    header = create_row(
        create_label("THIS WEEK", "section_title"),
        create_label(uppercase_first_letter(report.standing), "chip"),
        STRETCH,
        create_label(join_with_dots(f"Seven days to {clock.format_date(report.at)}", baseline_text), "small"),
    )
    advice = format_problem(report.advice_problem) if report.advice_problem else report.advice
    advice_banner = create_banner(signals, advice, report.advice_action, "strong")
    sections = [
        (_create_figure_column(title, list(figures)), 1)
        for title, figures in groupby(report.figures, lambda figure: figure.section)
    ]
    tiles = [(_create_highlight_tile(signals, highlight), 1) for highlight in report.highlights if highlight.text]
    return create_card(
        header,
        create_column(create_paragraph(report.summary, "prose"), advice_banner, spacing=8),
        ResponsiveRow(
            BREAKPOINT_WIDTH, (create_row(*sections[:2], spacing=16), 1), (create_row(*sections[2:], spacing=16), 1)
        ),
        ResponsiveRow(BREAKPOINT_WIDTH, *tiles) if tiles else None,
        spacing=16,
    )


def create_totals_card(totals: dict[str, int], llm_status: LlmStatus) -> QWidget:
    columns = [
        (create_column(create_label(f"{count:,}", "heading"), create_paragraph(title, "small"), STRETCH, spacing=2), 1)
        for title, count in totals.items()
    ]
    usage_view = _create_llm_usage_view(llm_status) if llm_status.settings.engine != "none" else None
    return create_card(create_label("SO FAR", "section_title"), create_row(*columns, spacing=16), usage_view)


def create_reflection_pager(reflections: list[MemoryView]) -> QWidget | None:
    """Return a card that shows one of `reflections`, which are newest first, at a time; None if there are none."""

    def show_reflection(index: int) -> None:
        reflection = reflections[index]
        earlier_button = create_button("Earlier reflection", partial(show_reflection, index + 1), "icon", "back")
        earlier_button.setEnabled(index + 1 < len(reflections))
        later_button = create_button("Later reflection", partial(show_reflection, index - 1), "icon", "forward")
        later_button.setEnabled(index > 0)
        title = join_with_dots("WEEKLY REFLECTION", clock.format_date(reflection.at).upper())
        header = create_row(create_label(title, "section_title"), STRETCH, earlier_button, later_button, spacing=0)
        text_view = create_text_view(reflection.text.replace("\n", "\n\n"), role="", highlighter=highlight_quotes)
        container.set_content(create_card(header, text_view, spacing=6))

    if not reflections:
        return None
    container = ContentContainer()
    show_reflection(0)
    return container


def _create_llm_usage_view(status: LlmStatus) -> QWidget:
    current_usage = status.tonight
    limits = status.settings
    weekly_tokens = sum(usage.tokens for usage in status.nights if (current_usage.night - usage.night).days < 7)
    usage_text = (
        f"Language model, for all entities: {current_usage.tokens:,} of {limits.tokens_per_day:,} tokens today, "
        f"in {format_counter(current_usage.calls, 'calls')}; {weekly_tokens:,} this week."
    )
    limits_text = (
        f"A dream may make {limits.calls_per_dream:,} calls, and wait {limits.minutes_per_dream:g} minutes for them."
    )
    return create_column(
        create_paragraph(usage_text),
        create_progress_bar("Tokens used", min(current_usage.tokens / max(limits.tokens_per_day, 1), 1)),
        create_paragraph(limits_text, "small"),
        spacing=6,
    )


def _create_highlight_tile(signals: AppSignals, highlight: Highlight) -> QWidget:
    title_label = create_label(uppercase_first_letter(highlight.name), "small")
    content = create_column(title_label, create_paragraph(truncate_text(highlight.text)), spacing=3)
    return align_top(ClickableTile(highlight.name, content, partial(signals.memory_requested.emit, highlight.id)))


def _create_figure_column(title: str, figures: list[Figure]) -> QWidget:
    labels = [create_paragraph(_format_figure(figure), "muted") for figure in figures]
    return create_column(create_paragraph(uppercase_first_letter(title), "strong"), *labels, STRETCH, spacing=5)


def _format_figure(figure: Figure) -> str:
    text = format_counter(figure.value, figure.name)
    delta = 0 if figure.before is None else figure.value - figure.before
    return f"{text} ({delta:+,})" if delta else text
