"""What the charts share. They need no style sheet, script or NumPy.

Places across a chart are percentages and places down it are pixels, so it fills any width and its
text keeps its size. Text and rules take the colour of the page's text.
"""

from collections.abc import Iterable

from markupsafe import Markup, escape

# From the Okabe-Ito palette, which survives colour blindness, lightened for dark pages.
BLUE = "#2b83c6"
ORANGE = "#e08a00"
GREEN = "#009e73"
RED = "#d9480f"
PURPLE = "#c46ba0"
SKY = "#56b4e9"
GREY = "#8a929c"


def tag(name: str, *children: str, **attributes: object) -> Markup:
    """An element. Children and values are escaped, unless they are Markup."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(_short(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{written}>{Markup().join(children)}</{name}>")


def _short(value: object) -> object:
    return f"{value:.5g}" if isinstance(value, float) else value


def across(share: float) -> str:
    return f"{round(100 * share, 2):g}%"


def label(text: str, x: object, y: float, anchor: str = "start", **attributes: object) -> Markup:
    style = {"fill": "currentColor", "fill_opacity": 0.75} | attributes
    return tag("text", text, x=x, y=y, text_anchor=anchor, **style)


def stretched(parts: Iterable[str], size: tuple[float, float], **place: object) -> Markup:
    """Parts drawn in units of their own, and stretched to fill a place."""
    box = f"0 0 {size[0]:g} {size[1]:g}"
    return tag("svg", *parts, viewBox=box, preserveAspectRatio="none", overflow="visible", **place)


def chart(parts: Iterable[str], height: float, title: str) -> Markup:
    """An SVG chart. The title is what a screen reader says in place of the picture."""
    return tag(
        "svg",
        *parts,
        class_="chart",
        role="img",
        aria_label=title,
        width="100%",
        height=height,
        font_size=12,
        overflow="visible",
    )
