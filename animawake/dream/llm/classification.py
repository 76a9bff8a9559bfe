"""Asks the language model where the small models are uncertain. Without a usable response, their result is kept."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from animawake import clock
from animawake.dream.context import StepContext
from animawake.dream.counters import RefusalReason, StepCounter
from animawake.dream.llm.session import try_request_response
from animawake.models.llm.client import ResponseModel, create_keyed_response_model, create_label_field
from animawake.nlp.statements.comparison import MAX_STATEMENT_LENGTH, Comparison
from animawake.nlp.statements.relation import StatementRelation
from animawake.store.items import Memory

CONFLICT_PROMPT = (
    'Can these two dated memories both be true? "both_true": yes, at once, or they are about different things. '
    '"different_times": each speaks of its own period. "changed": the later one reports a change to the earlier. '
    '"contradictory": they exclude each other, and neither says why.'
)
GROUPS_PROMPT = (
    "Group the insights by the general lesson that they teach, not by their topic. Never join opposite advice. "
    "For each insight, give the id of the wisdom that teaches its lesson; or else of the first insight that does, "
    "which is its own id if it stands alone."
)
RELATIONS_PROMPT = (
    "List the relations that the text states, as true now, between the given names. Copy the names exactly. "
    "Give none if it states none."
)

# Contradiction scores of the NLI model
SUSPECTED_CONFLICT_STRENGTH = 0.5  # from here, a pair is checked even if the grammar rules found no conflict
CERTAIN_CONFLICT_STRENGTH = 0.9  # from here, if the grammar rules agree, the language model can't overrule it

RELATIONS_BY_VERDICT = {
    "both_true": StatementRelation.COMPATIBLE,
    "different_times": StatementRelation.DIFFERENT_TIMES,
    "changed": StatementRelation.SUPERSEDED,
    "contradictory": StatementRelation.UNRESOLVED,
}


class ConflictResponse(ResponseModel):
    verdict: Literal["both_true", "different_times", "changed", "contradictory"]


class Relation(ResponseModel):  # its name is part of the prompt
    source: str
    type: str
    target: str


class RelationsResponse(ResponseModel):
    relations: list[Relation] = Field(max_length=6)


class IndexGroup(NamedTuple):
    insight_indexes: list[int]
    wisdom_index: int | None  # the wisdom that the insights join, if any


def recheck_conflict(context: StepContext, older: Memory, newer: Memory, comparison: Comparison) -> Comparison:
    """Return `comparison`, unless it is uncertain and the model gives one other verdict for both orders of the pair.

    No verdict of the model hides a memory.
    """
    if not _is_uncertain(comparison, older, newer):
        return comparison
    pair = [
        {"which": "earlier", "date": clock.format_date(older.at), "text": older.text},
        {"which": "later", "date": clock.format_date(newer.at), "text": newer.text},
    ]
    relations: set[StatementRelation] = set()
    for memories in (pair, pair[::-1]):
        response = try_request_response(context, "conflict", CONFLICT_PROMPT, {"memories": memories}, ConflictResponse)
        relations.add(RELATIONS_BY_VERDICT[response.verdict] if response else comparison.relation)
        if comparison.relation in relations or len(relations) > 1:
            return comparison
    context.counters[StepCounter.JUDGED_BY_MODEL] += 1
    return Comparison(relations.pop(), SUSPECTED_CONFLICT_STRENGTH)


def group_insights(context: StepContext, insights: Sequence[str], wisdoms: Sequence[str]) -> list[IndexGroup] | None:
    """Return the model's groups as indexes into `insights` and `wisdoms`, or None without a usable response."""
    insight_indexes = {f"i{index + 1}": index for index in range(len(insights))}
    wisdom_indexes = {f"w{index + 1}": index for index in range(len(wisdoms))}
    evidence = {
        "wisdoms": dict(zip(wisdom_indexes, wisdoms, strict=True)),
        "insights": dict(zip(insight_indexes, insights, strict=True)),
    }
    label_type = Annotated[str, create_label_field("iw" if wisdoms else "i")]
    response_model = create_keyed_response_model(insight_indexes, label_type)
    response = try_request_response(context, "group", GROUPS_PROMPT, evidence, response_model)
    if not response:
        return None
    roots = {label: label for label in (*insight_indexes, *wisdom_indexes)}  # a disjoint-set forest of depth one
    if any(parent_label not in roots for _, parent_label in response):
        context.counters[RefusalReason.UNKNOWN_ID.counter] += 1
        return None
    for insight_label, parent_label in response:
        roots = {label: roots[parent_label] if root == roots[insight_label] else root for label, root in roots.items()}
    groups: dict[str, IndexGroup] = {}
    for label, index in insight_indexes.items():
        root = roots[label]
        groups.setdefault(root, IndexGroup([], wisdom_indexes.get(root))).insight_indexes.append(index)
    return list(groups.values())


def extract_relations(
    context: StepContext, text: str, names: Sequence[str], relation_types: Sequence[str]
) -> list[Relation]:
    """Return the relations that the model finds in `text`, if they are of `relation_types` and join two of `names`."""
    instructions = f"{RELATIONS_PROMPT} The types: {', '.join(relation_types)}."
    response = try_request_response(context, "relate", instructions, {"text": text, "names": names}, RelationsResponse)
    relations = list(dict.fromkeys(response.relations)) if response else []
    valid_relations = [
        relation
        for relation in relations
        if relation.type in relation_types and len({relation.source, relation.target}.intersection(names)) == 2
    ]
    context.counters[RefusalReason.INVENTED.counter] += len(relations) - len(valid_relations)
    return valid_relations


def _is_uncertain(comparison: Comparison, older: Memory, newer: Memory) -> bool:
    if comparison.relation == StatementRelation.UNRESOLVED:
        return comparison.strength < CERTAIN_CONFLICT_STRENGTH
    if comparison.relation == StatementRelation.COMPATIBLE:
        is_too_long_to_parse = max(len(older.text), len(newer.text)) > MAX_STATEMENT_LENGTH
        return comparison.strength >= SUSPECTED_CONFLICT_STRENGTH or is_too_long_to_parse
    return False
