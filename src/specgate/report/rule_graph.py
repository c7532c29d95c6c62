"""The rule graph as SVG, laid out here so that the report needs no Graphviz."""

from collections.abc import Iterator, Mapping
from graphlib import TopologicalSorter
from html import escape
from itertools import pairwise
from statistics import fmean
from typing import TypeAlias

from specgate.provenance.records import Record

# A rule, with the column that it is in. An edge that skips a column passes through a waypoint
# there, which carries the name of the rule that it comes from.
Node: TypeAlias = tuple[str, int]

ROW, WAYPOINT_ROW, BOX_HEIGHT, LETTER = 32, 10, 22, 6.7


def rule_parents(records: Mapping[str, Record]) -> dict[str, list[str]]:
    """Each rule, with the rules that it reads from."""
    parents: dict[str, set[str]] = {}
    for record in records.values():
        found = {records[name]["rule"] for name in record["inputs"]}
        parents.setdefault(record["rule"], set()).update(found - {record["rule"]})
    return {rule: sorted(parents[rule]) for rule in sorted(parents)}


def rule_graph_svg(parents: Mapping[str, list[str]]) -> str:
    """Data flow from left to right."""
    column_of = _columns(parents)
    edges = sorted(
        {
            edge
            for rule, sources in parents.items()
            for source in sources
            for edge in pairwise(
                [(source, i) for i in range(column_of[source], column_of[rule])]
                + [(rule, column_of[rule])]
            )
        }
    )
    nodes = sorted({*column_of.items(), *(node for edge in edges for node in edge)})
    columns = [[n for n in nodes if n[1] == i] for i in range(max(column_of.values()) + 1)]
    heights = {node: ROW if column_of[node[0]] == node[1] else WAYPOINT_ROW for node in nodes}
    y = _rows(columns, edges, heights)
    widths = [
        round(14 + LETTER * max(len(rule) for rule, i in column if column_of[rule] == i))
        for column in columns
    ]
    gaps = [20 + 4 * sum(start[1] == i for start, _ in edges) for i in range(len(columns))]
    left = [4 + sum(widths[:i]) + sum(gaps[:i]) for i in range(len(columns))]

    def shapes() -> Iterator[str]:
        for start, end in edges:
            x0, x1 = left[start[1]] + widths[start[1]], left[end[1]]
            onward = f"h{widths[end[1]]}" if heights[end] == WAYPOINT_ROW else ""
            bend = f"C{(x0 + x1) / 2} {y[start]} {(x0 + x1) / 2} {y[end]} {x1} {y[end]}"
            yield f'<path d="M{x0} {y[start]}{bend}{onward}" fill="none" stroke="#8a97a3"/>'
        for rule, i in column_of.items():
            yield (
                f'<rect x="{left[i]}" y="{y[rule, i] - BOX_HEIGHT / 2}" width="{widths[i]}" '
                f'height="{BOX_HEIGHT}" rx="5" fill="#eaf3fa" stroke="#0072b2"/>'
                f'<text x="{left[i] + widths[i] / 2}" y="{y[rule, i] + 4}">{escape(rule)}</text>'
            )

    width, height = left[-1] + widths[-1] + 4, max(y.values()) + ROW // 2
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'role="img" '
        'aria-label="The rule graph" font-family="monospace" font-size="11" text-anchor="middle">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(shapes()) + "\n</svg>\n"
    )


def _columns(parents: Mapping[str, list[str]]) -> dict[str, int]:
    order = list(TopologicalSorter(parents).static_order())
    column: dict[str, int] = {}
    for rule in order:
        column[rule] = 1 + max((column[parent] for parent in parents[rule]), default=-1)
    for rule in reversed(order):  # close up to its readers, to keep the edges short
        readers = [column[other] for other in order if rule in parents[other]]
        column[rule] = min(readers) - 1 if readers else max(column.values())
    return column


def _rows(
    columns: list[list[Node]], edges: list[tuple[Node, Node]], heights: Mapping[Node, int]
) -> dict[Node, int]:
    """Sweep to and fro, sorting each column by where its neighbours are, to cut crossings."""
    tallest = max(sum(heights[node] for node in column) for column in columns)
    y: dict[Node, int] = {}
    for column in (columns + columns[::-1]) * 4:
        wanted = {}
        for node in column:
            others = [a if b == node else b for a, b in edges if node in (a, b)]
            wanted[node] = fmean([y[other] for other in others if other in y] or [0])
        top = (tallest - sum(heights[node] for node in column)) // 2
        for node in sorted(column, key=wanted.__getitem__):
            y[node], top = top + heights[node] // 2, top + heights[node]
    return y
