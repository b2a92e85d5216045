"""The bar chart in the docs."""

from collections.abc import Mapping

_WIDTH, _ROW, _LEFT, _LONGEST_BAR = 520, 30, 100, 360


def bar_chart(title: str, values: Mapping[str, float], highlighted: str) -> str:
    height = _ROW * (len(values) + 1) + 20
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}" font-family="sans-serif">',
        f'<rect width="{_WIDTH}" height="{height}" fill="white"/>',
        f'<text x="10" y="24" font-size="15" font-weight="bold">{title}</text>',
    ]
    for row, (label, value) in enumerate(sorted(values.items(), key=lambda pair: pair[1]), 1):
        top, length = _ROW * row + 12, round(_LONGEST_BAR * value / max(values.values()))
        colour = "#1f6feb" if label == highlighted else "#afb8c1"
        lines += [
            f'<text x="{_LEFT - 8}" y="{top + 15}" font-size="14" text-anchor="end">{label}</text>',
            f'<rect x="{_LEFT}" y="{top}" width="{length}" height="20" fill="{colour}"/>',
            f'<text x="{_LEFT + length + 6}" y="{top + 15}" font-size="14">{value:.1f}</text>',
        ]
    return "\n".join([*lines, "</svg>\n"])
