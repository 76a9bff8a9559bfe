"""The window's pages, and the page that handles each `RemedyAction`."""

from dataclasses import dataclass
from enum import StrEnum, auto

from animawake.errors import RemedyAction


class Page(StrEnum):
    GROWTH = auto()
    MEMORY = auto()
    REVIEW = auto()
    GENERAL = auto()
    AGENTS = auto()
    SOURCES = auto()
    SERVER = auto()
    MODELS = auto()
    HEALTH = auto()


# Both are in tab order.
ENTITY_PAGES = (Page.GROWTH, Page.MEMORY, Page.REVIEW)
SETTINGS_PAGES = (Page.GENERAL, Page.AGENTS, Page.SOURCES, Page.SERVER, Page.MODELS, Page.HEALTH)


@dataclass(frozen=True)
class Route:
    """A navigation target. The window chooses a default for a field that is None."""

    page: Page | None = None
    entity_name: str | None = None


@dataclass(frozen=True)
class RemedyLink:
    title: str
    page: Page


REMEDY_LINKS = {
    RemedyAction.REVIEW_PROPOSALS: RemedyLink("Open Review", Page.REVIEW),
    RemedyAction.CHECK_HEALTH: RemedyLink("Open Health", Page.HEALTH),
    RemedyAction.RESTORE_BACKUP: RemedyLink("Open Health", Page.HEALTH),
    RemedyAction.CONFIGURE_MODELS: RemedyLink("Open Models", Page.MODELS),
    RemedyAction.CONFIGURE_SERVER: RemedyLink("Open Server", Page.SERVER),
    RemedyAction.CONNECT_AGENT: RemedyLink("Open Agents", Page.AGENTS),
    RemedyAction.CONFIGURE_SOURCES: RemedyLink("Open Sources", Page.SOURCES),
    RemedyAction.DEPLOY_ENTITY: RemedyLink("Deploy an entity from its ⋯ menu", Page.GROWTH),
    RemedyAction.RESUME_DREAMING: RemedyLink("Resume dreaming from the entity's ⋯ menu", Page.GROWTH),
    RemedyAction.INSPECT_DREAMS: RemedyLink("Open Growth", Page.GROWTH),
}
