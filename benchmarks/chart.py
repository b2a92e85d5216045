"""The bar charts in the docs."""

from collections.abc import Collection, Mapping
from html import escape

_WIDTH, _ROW, _LEFT, _LONGEST_BAR = 600, 28, 100, 330


def bar_charts(panels: Mapping[str, Mapping[str, float]], ours: str, earlier: Collection[str] = ()) -> str:
    """A panel for each title, fastest first. The tools in `earlier` are marked as not measured in this run."""
    lines, top = [], 0
    for title, values in panels.items():
        lines.append(f'<text x="10" y="{top + 26}" font-size="15" font-weight="bold">{escape(title)}</text>')
        top += 40
        for tool, value in sorted(values.items(), key=lambda pair: pair[1]):
            length = max(1, round(_LONGEST_BAR * value / max(values.values())))
            paint = f'fill="{"#1f6feb" if tool == ours else "#afb8c1"}"'
            paint, remark = ('fill="none" stroke="#6e7781"', " (an earlier run)") if tool in earlier else (paint, "")
            lines += [
                f'<text x="{_LEFT - 8}" y="{top + 15}" font-size="14" text-anchor="end">{escape(tool)}</text>',
                f'<rect x="{_LEFT}" y="{top}" width="{length}" height="20" {paint}/>',
                f'<text x="{_LEFT + length + 6}" y="{top + 15}" font-size="14">{value:.1f}{remark}</text>',
            ]
            top += _ROW
    size = f'width="{_WIDTH}" height="{top + 10}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">\n<rect {size} fill="white"/>'
    return "\n".join([start, *lines, "</svg>\n"])
