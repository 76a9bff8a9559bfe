"""A diagram of one subject and its neighbors in the subject graph."""

import math
from collections.abc import Callable
from functools import partial
from typing import override

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QWidget

from animawake.desktop.theme import Color, get_color
from animawake.desktop.widgets.controls import configure_widget, create_button
from animawake.graph.subject_graph import Edge, SubjectMap
from animawake.nlp.subject_kinds import SubjectKind

SUBJECT_KIND_COLORS: dict[str, Color] = {
    SubjectKind.PERSON: Color.HIGHLIGHT,
    SubjectKind.AGENT: Color.HIGHLIGHT,
    SubjectKind.PROJECT: Color.ACCENT,
    SubjectKind.SERVICE: Color.SUCCESS,
    SubjectKind.REPOSITORY: Color.SUCCESS,
}
MIN_RING_WIDTH = 540  # below it the nodes of a ring would overlap, so they form a tree
TREE_TRUNK_X = 20
TREE_NODE_X = 180
TREE_ROW_HEIGHT = 36
ARROWS = "→↗↑↖←↙↓↘"  # counterclockwise, in steps of 45 degrees


class SubjectMapView(QWidget):
    """A solid edge is a stated relation that still holds. A dotted edge has ended, or is only a co-occurrence."""

    def __init__(self, subject_map: SubjectMap, select_subject: Callable[[str], None]) -> None:
        super().__init__()
        self._edges = subject_map.edges
        self._center_name = subject_map.centre or ""
        self._nodes: dict[str, QWidget] = {}
        for subject in subject_map.subjects:
            title = self.fontMetrics().elidedText(subject.name, Qt.TextElideMode.ElideMiddle, 110)
            variant = "center" if subject.name == self._center_name else SUBJECT_KIND_COLORS.get(subject.kind, "")
            node = create_button(title, partial(select_subject, subject.name))
            configure_widget(node, f"node {variant}", subject.name)
            node.setParent(self)
            self._nodes[subject.name] = node
        self._neighbor_nodes = [node for name, node in self._nodes.items() if name != self._center_name]
        self.setFixedHeight(160 + 20 * len(self._nodes))
        self.setAccessibleName(f"Map of {self._center_name}")

    @property
    def _is_tree(self) -> bool:
        return self.width() < MIN_RING_WIDTH

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        for node in self._nodes.values():
            node.adjustSize()
        if self._is_tree:
            self._arrange_as_tree()
        else:
            self._arrange_as_ring()

    @override
    def paintEvent(self, event: QPaintEvent) -> None:
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * 0.85)
        painter.setFont(font)
        if self._is_tree:
            painter.setPen(get_color(Color.BORDER))
            painter.drawLine(TREE_TRUNK_X, 0, TREE_TRUNK_X, self._neighbor_nodes[-1].geometry().center().y())
        for neighbor_name, edge in self._select_edges().items():
            self._draw_edge(painter, neighbor_name, edge)

    def _arrange_as_tree(self) -> None:
        self._nodes[self._center_name].move(0, 0)
        for row, node in enumerate(self._neighbor_nodes, start=1):
            node.move(TREE_NODE_X, TREE_ROW_HEIGHT * row)

    def _arrange_as_ring(self) -> None:
        center = self.rect().center()
        x_radius = min(self.width() / 2 - 66, 300)
        y_radius = self.height() / 2 - 20
        center_node = self._nodes[self._center_name]
        center_node.move(center - center_node.rect().center())
        for index, node in enumerate(self._neighbor_nodes):
            angle = math.tau * (index + 0.3) / len(self._neighbor_nodes)
            offset = QPointF(math.cos(angle) * x_radius, math.sin(angle) * y_radius)
            node.move(center + offset.toPoint() - node.rect().center())

    def _select_edges(self) -> dict[str, Edge]:
        """Return one edge to the center for each neighbor's name, preferring stated edges, then current ones."""
        edges_by_neighbor: dict[str, Edge] = {}
        for edge in sorted(self._edges, key=lambda edge: (not edge.stated, bool(edge.until))):
            if self._center_name in (edge.source, edge.target):
                edges_by_neighbor.setdefault(edge.target if edge.source == self._center_name else edge.source, edge)
        return edges_by_neighbor

    def _draw_edge(self, painter: QPainter, neighbor_name: str, edge: Edge) -> None:
        neighbor_point = QPointF(self._nodes[neighbor_name].geometry().center())
        if self._is_tree:
            line = QLineF(TREE_TRUNK_X, neighbor_point.y(), TREE_NODE_X, neighbor_point.y())
        else:
            line = QLineF(QPointF(self._nodes[self._center_name].geometry().center()), neighbor_point)
        if edge.target != neighbor_name:
            line = QLineF(line.p2(), line.p1())
        if edge.stated and not edge.until:
            painter.setPen(QPen(get_color(Color.ACCENT), 1.2, Qt.PenStyle.SolidLine))
        else:
            painter.setPen(QPen(get_color(Color.MUTED), 1.2, Qt.PenStyle.DotLine))
        painter.drawLine(line)
        if edge.stated:
            self._draw_edge_label(painter, line, edge)

    def _draw_edge_label(self, painter: QPainter, line: QLineF, edge: Edge) -> None:
        relation = f"{edge.type} (ended)" if edge.until else edge.type
        text = f"{relation} {ARROWS[round(line.angle() / 45) % len(ARROWS)]}"
        bounds = QRectF(painter.fontMetrics().boundingRect(text)).adjusted(-5, -1, 5, 1)
        bounds.moveCenter(line.pointAt(0.55 if edge.source == self._center_name else 0.45))
        painter.fillRect(bounds, get_color(Color.CARD))
        painter.setPen(get_color(Color.MUTED))
        painter.drawText(bounds, Qt.AlignmentFlag.AlignCenter, text)
