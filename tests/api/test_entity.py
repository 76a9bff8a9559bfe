from dataclasses import fields
from datetime import date
from inspect import signature

import pytest

from animawake.api.entity import Entity
from animawake.api.llm import LlmOverrides
from animawake.errors import InvalidInputError
from animawake.memory.draft import Draft
from animawake.settings import LlmSettings


@pytest.fixture
def entity(workspace):
    return workspace.create("ada")


def test_keywords_cover_every_field_that_they_forward():
    assert {field.name for field in fields(Draft)} <= signature(Entity.remember).parameters.keys()
    assert LlmOverrides.__optional_keys__ == LlmSettings.model_fields.keys()


def test_plain_strings_are_accepted_for_enums(entity):
    memory = entity.remember("The ferry was late.", "trace", origin="outside")
    entity.record_use([memory.id], "helped")
    [stored_memory] = entity.memories("trace", "current")
    assert (stored_memory.id, stored_memory.origin, stored_memory.uses) == (memory.id, "outside", 1)


@pytest.mark.parametrize(
    ("call_method", "expected_message"),
    [
        (lambda entity: entity.remember("Tea.", "fcat"), "no kind 'fcat'; choose from fact, trace"),
        (lambda entity: entity.remember("Tea.", origin="web"), "no origin 'web'; choose from person"),
        (lambda entity: entity.memories(status="old"), "no status 'old'; choose from current"),
        (lambda entity: entity.record_use([], "good"), "no outcome 'good'; choose from use"),
    ],
)
def test_unknown_enum_value_is_rejected_with_choices(entity, call_method, expected_message):
    with pytest.raises(InvalidInputError, match=expected_message):
        call_method(entity)


def test_set_event_keeps_omitted_end_date_and_clears_none(entity):
    memory = entity.remember("The trip to Oslo is in May.")
    entity.set_event(memory.id, ends_on="2026-05-08")
    assert entity.set_event(memory.id, state="completed").event.ends_on == date(2026, 5, 8)
    assert entity.set_event(memory.id, ends_on=None).event.ends_on is None
