"""Line charts of scores from 0 to 1, side by side, as SVG."""

from collections.abc import Iterator, Mapping, Sequence
from xml.sax.saxutils import escape

Lines = Mapping[str, Sequence[float | None]]

WIDTH, HEIGHT, MARGIN, LEGEND = 260, 260, 50, 130
COLOURS = ("#000", "#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#888", "#8a5", "#63a")
DASHES = ("none", "7 5", "2 4")  # so that a line shows through an equal one
LABEL_WIDTH = 30


def svg(panels: Mapping[str, Lines], ticks: Mapping[float, str], axis: str) -> str:
    """Each line has a value for each tick. One off the scale is a hollow mark at the edge."""
    names = list(next(iter(panels.values())))
    colours = {name: COLOURS[index % len(COLOURS)] for index, name in enumerate(reversed(names))}
    first, span = min(ticks), max(ticks) - min(ticks)
    places = {15 + (WIDTH - 30) * ((tick - first) / span if span else 0.5): ticks[tick] for tick in ticks}
    parts = []
    for index, (title, lines) in enumerate(panels.items()):
        parts.append(f'<g transform="translate({MARGIN + index * (WIDTH + MARGIN)} {MARGIN})">')
        parts += _frame(title, places, axis)
        for name, values in lines.items():
            parts += _line(list(places), values, colours[name], DASHES[names.index(name) % len(DASHES)])
        parts.append("</g>")
    legend = len(panels) * (WIDTH + MARGIN) + 20
    for index, name in enumerate(names):
        parts.append(f'<circle cx="{legend}" cy="{MARGIN + 20 * index}" r="5" fill="{colours[name]}"/>')
        parts.append(_text(legend + 12, MARGIN + 20 * index + 4, name, "start"))
    parts.append(_text(legend - 5, HEIGHT + MARGIN, "○ off the scale", "start"))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{legend + LEGEND}" height="{HEIGHT + 2 * MARGIN}" '
        'font-family="sans-serif" font-size="12">\n<rect width="100%" height="100%" fill="#fff"/>\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def _frame(title: str, places: Mapping[float, str], axis: str) -> Iterator[str]:
    yield _text(WIDTH / 2, -18, title)
    yield _text(WIDTH / 2, HEIGHT + 38, axis)
    for fifth in range(6):
        y = HEIGHT * (1 - fifth / 5)
        yield f'<path d="M0 {y:.1f}h{WIDTH}" stroke="#ddd"/>'
        yield _text(-6, y + 4, f"{fifth / 5:.1f}", "end")
    free_from = 0.0
    for x, label in places.items():
        if x >= free_from:
            free_from = x + LABEL_WIDTH
            yield _text(x, HEIGHT + 18, label)


def _line(places: list[float], values: Sequence[float | None], colour: str, dashes: str) -> Iterator[str]:
    points = []
    for x, value in zip(places, values, strict=True):
        if value is not None:
            y, fill = HEIGHT * (1 - min(max(value, 0), 1)), colour if 0 <= value <= 1 else "#fff"
            points.append(f"{x:.1f},{y:.1f}")
            yield f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" stroke="{colour}" fill="{fill}"/>'
    stroke = f'stroke="{colour}" stroke-width="1.5" stroke-dasharray="{dashes}"'
    yield f'<polyline points="{" ".join(points)}" {stroke} fill="none"/>'


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'
