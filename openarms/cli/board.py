"""The board as text for a terminal."""

import textwrap
from typing import Any

from openarms.plain_text import without_controls


def render(listing: dict[str, Any]) -> str:
    lines = []
    for lane, name in listing["lanes"].items():
        cards = [card for card in listing["cards"] if card["lane"] == lane]
        lines.append(f"{name} ({len(cards)})")
        for card in cards:
            title, _, rest = card["text"].partition("\n")
            lines += [f"  {card['number']}. {title}", textwrap.indent(rest, "     ")]
    return without_controls("\n".join(lines))
