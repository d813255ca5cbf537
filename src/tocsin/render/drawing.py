"""A finding's pictures as SVG and HTML. They carry classes and no styles, so a strict content policy allows them."""

import base64
import io
import math
import re
from collections.abc import Callable
from html import escape
from itertools import groupby

from tocsin.findings import Bitmap, Curve, Picture, Tree

_WIDTH, _HEIGHT, _BAND = 600, 100, 8
_STATE_SHADES = 4

Quote = Callable[[str], str]
"""Turns evidence into safe HTML."""


def picture_html(picture: Picture, quote: Quote = escape) -> str:
    if isinstance(picture, Curve):
        return _curve(picture, quote)
    return _tree(picture, quote) if isinstance(picture, Tree) else _bitmap(picture, quote)


def bar_svg(share: float) -> str:
    """A reason's weight. A negative one speaks for the subject."""
    return (
        f'<svg class="bar{" against" * (share < 0)}" viewBox="0 0 100 8" preserveAspectRatio="none" aria-hidden="true">'
        f'<rect class="track" width="100" height="8"/><rect width="{min(abs(share), 1) * 100:.0f}" height="8"/></svg>'
    )


def _curve(curve: Curve, quote: Quote) -> str:
    if not (finite := [value for value in curve.values if math.isfinite(value)]):
        return ""
    low, high, step = min(*finite, 0), max(finite), _WIDTH / len(curve.values)
    heights = [_HEIGHT - 2 - (value - low) / (high - low or 1) * (_HEIGHT - 4) for value in curve.values]
    shapes = []
    if curve.marked:
        left, right = (end * step for end in curve.marked)
        shapes.append(f'<rect class="marked" x="{left:.1f}" width="{max(right - left, 2):.1f}" height="{_HEIGHT}"/>')
    for is_known, run in groupby(enumerate(heights), lambda point: math.isfinite(point[1])):
        points = [((at + 0.5) * step, height) for at, height in run]
        if is_known:
            line = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
            shapes.append(f'<polygon points="{points[0][0]:.1f},{_HEIGHT} {line} {points[-1][0]:.1f},{_HEIGHT}"/>')
            shapes.append(f'<polyline points="{line}"/>')
    left = 0.0
    for state, same in groupby(curve.states):
        width = len(list(same)) * _WIDTH / len(curve.states)
        shade = min(max(state, 0), _STATE_SHADES - 1)
        shapes.append(
            f'<rect class="state-{shade}" x="{left:.1f}" y="{_HEIGHT + 3}" width="{width:.1f}" height="{_BAND}"/>'
        )
        left += width
    key = "; ".join(["shaded: this finding"] * bool(curve.marked) + ["strip: light to heavy load"] * bool(curve.states))
    label, box = quote(curve.label), f"0 0 {_WIDTH} {_HEIGHT + (_BAND + 3) * bool(curve.states)}"
    axis = "".join(f"<span>{text}</span>" for text in (quote(_end(curve.first)), key, quote(_end(curve.last))))
    return (
        f'<figure class="curve"><figcaption>{label} <span>{_amount(low)} to {_amount(high)}</span></figcaption>'
        f'<svg viewBox="{box}" preserveAspectRatio="none" role="img" aria-label="{label}">{"".join(shapes)}</svg>'
        f'<div class="axis">{axis}</div></figure>'
    )


def _end(label: str) -> str:
    return re.sub(r"(?<=\d)T(\d\d:\d\d):\d\d(Z?)$", lambda time: f" {time[1]}{' UTC' * bool(time[2])}", label)


def _amount(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _tree(tree: Tree, quote: Quote) -> str:
    parts, depth = [], -1
    for node in tree.nodes:
        level = min(max(node.depth, 0), depth + 1)
        parts.append("<ul>" if level > depth else "</li>" + "</ul></li>" * (depth - level))
        mark = ' class="flagged"' * node.flagged
        parts.append(f"<li><b{mark}>{quote(node.label)}</b> <code>{quote(node.detail)}</code>")
        depth = level
    nodes = "".join(parts) + "</li></ul>" * (depth + 1)
    return f'<figure class="tree"><figcaption>{quote(tree.label)}</figcaption>{nodes}</figure>'


def _bitmap(bitmap: Bitmap, quote: Quote) -> str:
    from PIL import Image

    if bitmap.width < 1 or len(bitmap.pixels) < bitmap.width:
        return ""
    png = io.BytesIO()
    Image.frombytes("L", (bitmap.width, len(bitmap.pixels) // bitmap.width), bitmap.pixels).save(png, "PNG")
    encoded = base64.b64encode(png.getvalue()).decode()
    return (
        f'<figure class="bitmap"><figcaption>{quote(bitmap.label)}</figcaption>'
        f'<img alt="{quote(bitmap.label)}" src="data:image/png;base64,{encoded}"></figure>'
    )
