"""The board as text for a terminal."""

import textwrap
from typing import Any

from openarms.plain_text import without_controls


def render(listing: dict[str, Any]) -> str:
    lines = []
    for lane, facts in listing["lanes"].items():
        cards = [card for card in listing["cards"] if card["lane"] == lane]
        newest = f", newest {len(cards)} shown" if len(cards) < facts["count"] else ""
        lines.append(f"{facts['name']} ({facts['count']}{newest})")
        for card in cards:
            title, _, rest = card["text"].partition("\n")
            lines += [f"  {card['number']}. {title}", textwrap.indent(rest, "     ")]
    return without_controls("\n".join(lines))
