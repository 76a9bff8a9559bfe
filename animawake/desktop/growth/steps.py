"""Cards that show a dream's steps: their progress while it runs, and their results afterwards."""

from PySide6.QtWidgets import QLabel, QWidget

from animawake.desktop.formatting import format_problem, join_with_dots, uppercase_first_letter
from animawake.desktop.widgets.controls import create_elided_label, create_label, create_paragraph, create_progress_bar
from animawake.desktop.widgets.layout import STRETCH, align_top, create_card, create_column, create_row
from animawake.dream.pipeline import STEPS
from animawake.dream.runs import Dream, RunnerLocation, StepOutcome, StepResult, list_step_names

# A marker is a symbol and its style role.
OUTCOME_MARKERS = {
    StepOutcome.DONE: ("✓", "success"),
    StepOutcome.SKIPPED: ("–", "muted"),
    StepOutcome.FAILED: ("✕", "error"),
}
RUNNING_MARKER = ("●", "accent")
PENDING_MARKER = ("○", "muted")
STEP_DESCRIPTIONS = {
    "gather": "Gathering new transcripts and notes",
    "embeddings": "Taking in the new memories",
    "reconcile": "Looking for conflicts and duplicates",
    "wisdom": "Distilling insights into wisdom",
    "siblings": "Thinking about its siblings",
    "tags": "Choosing tags",
    "confidence": "Weighing how its wisdom fared",
    "sessions": "Closing idle sessions",
    "fade": "Letting unused traces fade",
    "feel": "Letting the past settle",
    "salience": "Judging what mattered",
    "extract": "Drawing facts from conversations",
    "graph": "Mapping people and projects",
    "connect": "Looking for connections",
    "startup": "Writing the startup text",
    "journal": "Writing the journal",
}


def create_progress_card(dream: Dream | None) -> QWidget | None:
    """Return None unless `dream` is active. Numbered steps are always listed; others are named only while running."""
    if not (dream and dream.is_active):
        return None
    step_names = list_step_names(dream.only)
    title = "Waiting to dream"
    activity = ""
    fraction = 0.0
    if progress := dream.progress:
        title = "Dreaming"
        item_counts = f"{progress.done:,} of {progress.total:,}" if progress.total else None
        activity = join_with_dots(
            STEP_DESCRIPTIONS.get(progress.step, uppercase_first_letter(progress.step)), item_counts
        )
        fraction = (len(dream.steps) + progress.done / max(progress.total, 1)) / len(step_names)
    if dream.where == RunnerLocation.SERVER:
        title = "Dreaming on the server"
    labels = [(_create_step_label(dream, step.name), 1) for step in STEPS if step.number and step.name in step_names]
    return create_card(
        create_row(create_label(title, "heading"), (create_elided_label(activity, "muted"), 1), spacing=12),
        create_progress_bar("Dream progress", fraction),
        create_column(create_row(*labels[:5]), create_row(*labels[5:]), spacing=6),
    )


def create_results_card(dream: Dream) -> QWidget:
    """List each step's result. The unnumbered steps that had nothing to do share one line."""
    idle_names = [step.name for step in dream.steps if _is_idle(step)]
    return create_card(
        create_label("STEPS", "section_title"),
        *(_create_result_row(step) for step in dream.steps if not _is_idle(step)),
        create_paragraph(f"Nothing to do: {', '.join(idle_names)}.", "small") if idle_names else None,
        STRETCH,
        spacing=9,
    )


def _is_idle(step: StepResult) -> bool:
    return not step.number and step.outcome == StepOutcome.DONE and not any(step.counts.values())


def _create_step_label(dream: Dream, step_name: str) -> QLabel:
    if dream.progress and dream.progress.step == step_name:
        symbol, role = RUNNING_MARKER
    else:
        markers = (OUTCOME_MARKERS[step.outcome] for step in dream.steps if step.name == step_name)
        symbol, role = next(markers, PENDING_MARKER)
    return create_label(f"{symbol}  {step_name}", role)


def _create_result_row(step: StepResult) -> QWidget:
    marker_label = create_label(*OUTCOME_MARKERS[step.outcome])
    marker_label.setFixedWidth(16)
    name_label = create_label(step.name)
    name_label.setFixedWidth(name_label.fontMetrics().horizontalAdvance("housekeeping") + 8)  # the longest name
    summary = format_problem(step.problem) if step.problem else step.summary
    if step.outcome != StepOutcome.DONE:
        summary = f"{step.outcome}: {summary}"
    return create_row(align_top(marker_label), align_top(name_label), (create_paragraph(summary, "muted"), 1))
