"""The report's summary, standing and advice, as pure functions of its figures."""

from collections.abc import Mapping

from animawake.dream.report import Figure, FigureName, HighlightName, Standing
from animawake.errors import Problem, RemedyAction
from animawake.text.formatting import format_count, format_sentence

MIN_BACKLOG_SIZE = 10  # waiting proposals


def format_summary(figures: Mapping[str, Figure]) -> str:
    stored = figures[FigureName.MEMORIES_STORED]
    activity = f"{format_count(stored.value, 'memory was', 'memories were')} stored"
    if stored.before is not None and abs(stored.value - stored.before) > max(2, stored.before / 4):
        trend = "busier" if stored.value > stored.before else "quieter"
        activity = f"a {trend} week: {activity}, against {stored.before:,}"
    learning = f"{format_count(figures[FigureName.INSIGHTS_RECORDED].value, 'insight was', 'insights were')} recorded"
    if wisdom_count := figures[FigureName.WISDOMS_FORMED].value:
        learning += f", and {format_count(wisdom_count, 'wisdom')} formed"
    sentences = [activity, learning]
    helped_count = figures[FigureName.TIMES_HELPED].value
    misled_count = figures[FigureName.TIMES_MISLED].value
    if helped_count or misled_count:
        sentences.append(f"wisdom {_format_times('helped', helped_count)}, and {_format_times('misled', misled_count)}")
    elif figures[FigureName.TOTAL_WISDOMS].value:
        sentences.append("no wisdom was put to the test")
    return " ".join(map(format_sentence, sentences))


def assess_week(figures: Mapping[str, Figure], highlight_ids: Mapping[HighlightName, str]) -> tuple[Standing, Problem]:
    """Return the standing and the advice of the first rule that applies. The rules are ordered by severity."""
    counts = {name: figure.value for name, figure in figures.items()}
    helped_count = counts[FigureName.TIMES_HELPED]
    misled_count = counts[FigureName.TIMES_MISLED]
    if counts[FigureName.DREAMS_FAILED] > max(counts[FigureName.DREAMS_COMPLETED], 1):
        remedy = f"`animawake dream show {figures[FigureName.DREAMS_FAILED].ids[0][:8]}` says at which step"
        return Standing.NEEDS_ATTENTION, Problem("Most dreams are failing", remedy, RemedyAction.INSPECT_DREAMS)
    if misled_count > helped_count and (worst_id := highlight_ids.get(HighlightName.MISLED_MOST)):
        remedy = f"edit or retract {worst_id[:8]}, the worst"
        return Standing.NEEDS_ATTENTION, Problem("Wisdom misled more often than it helped", remedy)
    if not (counts[FigureName.MEMORIES_STORED] or counts[FigureName.RECALLS] or counts[FigureName.SESSIONS]):
        remedy = "if the agent was at work, run `animawake doctor`"
        return Standing.QUIET, Problem("Nothing was stored or recalled", remedy, RemedyAction.CHECK_HEALTH)
    has_learned = counts[FigureName.INSIGHTS_RECORDED] or counts[FigureName.WISDOMS_FORMED]
    standing = Standing.FLOURISHING if has_learned and helped_count > misled_count else Standing.STEADY
    return standing, _choose_routine_advice(counts, figures[FigureName.DISPUTED_MEMORIES].ids)


def _choose_routine_advice(counts: Mapping[str, int], disputed_ids: list[str]) -> Problem:
    waiting_count = counts[FigureName.PROPOSALS_WAITING]
    if disputed_ids:
        cause = "Some memories contradict each other, and the agent may act on either"
        if waiting_count:
            return Problem(cause, "`animawake review list` lets you choose", RemedyAction.REVIEW_PROPOSALS)
        return Problem(cause, f"retract {disputed_ids[0][:8]} or its rival")
    if waiting_count >= MIN_BACKLOG_SIZE:
        cause = f"Decide some of the {waiting_count:,} proposals"
        return Problem(cause, "`animawake review list` has the most useful first", RemedyAction.REVIEW_PROPOSALS)
    if counts[FigureName.MEMORIES_STORED] and not counts[FigureName.RECALLS]:
        return Problem("Memories are stored but never recalled", "tell the agent to search before it answers")
    if not counts[FigureName.INSIGHTS_RECORDED]:
        return Problem("Wisdom grows from insights, so ask the agent what each task taught it")
    has_older_wisdom = counts[FigureName.TOTAL_WISDOMS] > counts[FigureName.WISDOMS_FORMED]
    if has_older_wisdom and not (counts[FigureName.TIMES_HELPED] or counts[FigureName.TIMES_MISLED]):
        return Problem("Ask the agent to record when a wisdom helps or misleads: that is how it earns trust")
    if waiting_count:
        cause = f"Decide the {format_count(waiting_count, 'proposal')} in review"
        return Problem(cause, "see `animawake review list`", RemedyAction.REVIEW_PROPOSALS)
    return Problem("Nothing needs doing", "keep recording what each task teaches")


def _format_times(verb: str, count: int) -> str:
    phrases = {0: f"never {verb}", 1: f"{verb} once", 2: f"{verb} twice"}
    return phrases.get(count, f"{verb} {format_count(count, 'time')}")
