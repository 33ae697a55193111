"""The demo's agents. No model is behind them: they follow a script, through the real hook and tools.

Usage: python -m openarms.sandbox.scripted pm|worker SECONDS_PER_TURN
"""

import re
import sys
import time
from pathlib import Path

from openarms.sandbox import sample, terminal

TITLE = "Fix the rounding in invoices"
_INSTRUCTIONS = "total() in invoices.py is a cent out. Fix it so that the tests pass, without changing them."


def pm(tools: terminal.Tools, turn: str) -> str:
    header, _, body = turn.partition("\n")
    if "| from: OpenArms |" in header and (card := re.match(r"Card (\d+)", body)):
        return _review(tools, card[1], failing="accept is refused" in body)
    board, _ = tools.call("openarms_board")
    if TITLE in board:
        return "I only know one story, and it has been started. The lanes show where it stands."
    text, refused = tools.call("openarms_delegate", title=TITLE, instructions=_INSTRUCTIONS)
    return (
        text
        if refused
        else "I have handed the invoice rounding to the worker, and will tell you how it goes."
    )


def _review(tools: terminal.Tools, card: str, *, failing: bool) -> str:
    if failing:
        verdict, reason = "rework", "A test still fails: half a cent has to round up."
        news = "The worker said it was fixed, but OpenArms ran the tests and one fails. I sent it back."
    else:
        verdict, reason = "accept", "The tests pass."
        news = "Fixed. Totals are now rounded once, at the end. OpenArms ran the tests and they pass."
    text, refused = tools.call("openarms_review", card=card, verdict=verdict, reason=reason)
    return text if refused else news


def worker(tools: terminal.Tools, turn: str) -> str:
    if "The PM sent the work back" in turn:
        code, summary = sample.FIXED, "Totals are rounded once, and half a cent now rounds up."
    else:
        code, summary = sample.HALF_FIXED, "Fixed: totals are now rounded once, at the end."
    Path("invoices.py").write_text(code)
    tools.call("openarms_report", summary=summary, reviewed="invoices.py")
    return summary


def main() -> None:
    role, pause = sys.argv[1], float(sys.argv[2])
    script, label = {"pm": (pm, "scripted PM"), "worker": (worker, "scripted worker")}[role]
    tools = terminal.Tools()

    def answer(turn: str) -> str:
        time.sleep(pause)
        return f"[{label}] {script(tools, turn)}"

    terminal.sit(f"This is a {label}. No model is behind it.", answer)


if __name__ == "__main__":
    main()
