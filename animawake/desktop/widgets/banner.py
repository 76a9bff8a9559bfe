"""Messages with a link to the page that performs their remedy."""

from functools import partial

from PySide6.QtWidgets import QWidget

from animawake.desktop.formatting import format_problem
from animawake.desktop.navigation import REMEDY_LINKS, Route
from animawake.desktop.tasks import AppSignals
from animawake.desktop.widgets.controls import create_button, create_paragraph
from animawake.desktop.widgets.layout import STRETCH, create_column, create_row
from animawake.errors import Problem, RemedyAction


def create_banner(signals: AppSignals, message: str, action: RemedyAction | None = None, role: str = "") -> QWidget:
    link_row = None
    if action:
        link = REMEDY_LINKS[action]
        link_button = create_button(link.title, partial(signals.route_requested.emit, Route(link.page)), "link")
        link_row = create_row(link_button, STRETCH)
    return create_column(create_paragraph(message, role), link_row, spacing=2)


def create_error_banner(signals: AppSignals, problem: Problem, role: str = "error") -> QWidget:
    return create_banner(signals, format_problem(problem), problem.action, role)
