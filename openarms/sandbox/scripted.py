"""The demo's agents. No model is behind them: they follow a script, through the real hook and tools.

Usage: python -m openarms.sandbox.scripted pm|worker sample|tour SECONDS_PER_TURN
"""

import re
import sys
import time
from pathlib import Path

from openarms.sandbox import sample, terminal, tour
from openarms.sandbox.story import Story

STORIES = {"sample": sample.STORY, "tour": tour.STORY}


def pm(story: Story, tools: terminal.Tools, turn: str) -> str:
    header, _, body = turn.partition("\n")
    if "| from: OpenArms |" in header:
        card = re.match(r"Card (\d+), (“.*”): \S+ has ended round", body)
        return _review(story, tools, card[1], card[2], body) if card else "My script has no answer to that."
    board, _ = tools.call("openarms_board")
    if story.first.title in board:
        return "I only know one story, and it has been started. /status shows where it stands."
    for task in (story.first, *story.then):
        text, refused = tools.call(
            "openarms_delegate",
            title=task.title,
            instructions=task.instructions,
            deliverables=[task.deliverable],
            after=[] if task is story.first else [story.first.title],
        )
        if refused:
            return text
    later = " and ".join(f"“{task.title}”" for task in story.then)
    return f"A worker has “{story.first.title}”. Once that is merged, two take {later} side by side."


def _review(story: Story, tools: terminal.Tools, card: str, title: str, evidence: str) -> str:
    if fault := re.search(r"accept is refused while (.+)\)\. Then tell", evidence):
        verdict, reason = "rework", story.complaint
        news = f"The worker called {title} finished, but OpenArms saw that {fault[1]}. I sent it back."
    else:
        verdict, reason = "accept", "OpenArms found nothing against it."
        news = f"I accepted {title}. Merging it is up to you."
    text, refused = tools.call("openarms_review", card=card, verdict=verdict, reason=reason)
    return text if refused or "asked the owner" in text else news


def worker(story: Story, tools: terminal.Tools, turn: str) -> str:
    if not (title := re.match(r".*\nCard: (.*)", turn)):
        return "I only work on cards."
    task = next((task for task in story.then if task.keyword in title[1].lower()), story.first)
    attempt = task.tries[-1 if "sent the work back" in turn else 0]
    for name, text in attempt.files().items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
    tools.call("openarms_report", summary=attempt.claim)
    return attempt.claim


def main() -> None:
    role, story, pause = sys.argv[1], STORIES[sys.argv[2]], float(sys.argv[3])
    script, label = {"pm": (pm, "scripted PM"), "worker": (worker, "scripted worker")}[role]
    tools = terminal.Tools()

    def answer(turn: str) -> str:
        time.sleep(pause)
        return f"[{label}] {script(story, tools, turn)}"

    terminal.sit(f"This is a {label}. No model is behind it.", answer)


if __name__ == "__main__":
    main()
