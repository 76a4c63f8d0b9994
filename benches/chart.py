"""Draws native / best JIT as an SVG bar chart."""

from html import escape
from statistics import geometric_mean

WIDTH, MARGIN, BARS_LEFT, BARS_WIDTH, ROW, TOP = 720, 20, 190, 460, 22, 88
TITLE = "CPU time of catnipc, relative to the fastest of Node, LuaJIT and PyPy"
# The chart paints its own background, so it stays legible on a page whose theme differs from the system's.
STYLE = """
text { font-family: Helvetica, Arial, "DejaVu Sans", sans-serif; font-size: 13px; fill: #1f2328 }
.heading { font-weight: bold }
.page { fill: #ffffff }
.value { stroke: #ffffff; stroke-width: 5px; paint-order: stroke }
.faster { fill: #2f7ed8 }
.slower { fill: #d9822b }
line { stroke: #7d8590; stroke-width: 1.5px }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3 }
  .page { fill: #0d1117 }
  .value { stroke: #0d1117 }
}
"""


def text(x: float, y: float, content: str, style: str = "label", anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{style}" text-anchor="{anchor}">{escape(content)}</text>'


def draw(groups: dict[str, dict[str, float]]) -> str:
    """One bar for each workload of each group, the best first, and a line at 1."""
    unit = BARS_WIDTH / max(1.0, *(ratio for ratios in groups.values() for ratio in ratios.values()))
    parity = BARS_LEFT + unit
    bars: list[str] = []
    labels = [
        text(MARGIN, 30, TITLE, "heading"),
        text(MARGIN, 50, "Programs without annotations. Shorter is faster."),
        text(parity, TOP - 14, "best JIT = 1", anchor="middle"),
    ]
    y = TOP
    for title, ratios in groups.items():
        labels.append(text(MARGIN, y + 12, f"{title}: geometric mean {geometric_mean(ratios.values()):.2f}", "heading"))
        y += ROW
        for name, ratio in sorted(ratios.items(), key=lambda item: item[1]):
            style = "faster" if ratio <= 1 else "slower"
            bars.append(f'<rect x="{BARS_LEFT}" y="{y}" width="{ratio * unit:.1f}" height="15" class="{style}"/>')
            labels.append(text(BARS_LEFT - 8, y + 12, name, anchor="end"))
            labels.append(text(BARS_LEFT + ratio * unit + 6, y + 12, f"{ratio:.2f}", "value"))
            y += ROW
        y += ROW // 2
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" viewBox="0 0 {WIDTH} {y}" role="img">',
        f"<title>{TITLE}</title>",
        f"<style>{STYLE}</style>",
        f'<rect width="{WIDTH}" height="{y}" rx="6" class="page"/>',
        *bars,
        f'<line x1="{parity:.1f}" y1="{TOP - 8}" x2="{parity:.1f}" y2="{y - ROW // 2}"/>',
        *labels,
        "</svg>",
    ]
    return "\n".join(lines) + "\n"
