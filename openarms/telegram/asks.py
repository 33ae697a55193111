"""An ask as a message: with its buttons while it is open, and with its outcome in their place afterwards."""

import asyncio
import unicodedata

from openarms.core import asks
from openarms.core.ask import Ask, AskKind, Outcome
from openarms.telegram.content import Content
from openarms.wording import Wording, excerpt

# With the lines around them, these fit a message and a caption, even if each character counts twice.
_MAX_EXACT, _MAX_DIALOG, _MAX_DETAIL = 1600, 330, 250


async def content(wording: Wording, ask: Ask) -> Content:
    offered = asks.buttons(ask)
    if ask.permission and len(exact := _visible(ask.permission.text)) > _MAX_EXACT:
        return Content(text(wording, ask), offered, file=("request.txt", exact.encode()))
    if ask.sight and ask.sight.rows:
        photo = await asyncio.to_thread(_picture, ask.sight.rows, ask.sight.columns)
        return Content(text(wording, ask), offered, photo=photo)
    return Content(text(wording, ask), offered)


def text(wording: Wording, ask: Ask) -> str:
    who = (
        wording.say("ask", "on_card", seat=ask.seat, title=excerpt(ask.title, 60)) if ask.title else ask.seat
    )
    if permission := ask.permission:
        exact = _visible(permission.text)
        parts = [wording.say("ask", permission.act, seat=who)]
        parts.append(exact if len(exact) <= _MAX_EXACT else wording.say("ask", "in_file"))
        if permission.detail:
            parts.append(wording.say("ask", "detail", text=excerpt(_visible(permission.detail), _MAX_DETAIL)))
    elif ask.kind is AskKind.SCREEN:
        condition = "screen" if ask.launch else "last_screen" if ask.sight and ask.sight.rows else "no_screen"
        parts = [wording.say("ask", condition, seat=who)]
    else:
        shown = ask.sight.text if ask.sight else ""
        parts = [wording.say("ask", ask.kind, seat=who), _ends_of(shown, ask.kind)]
    return "\n\n".join([*parts, *([outcome(wording, ask)] if ask.outcome else [])])


def outcome(wording: Wording, ask: Ask) -> str:
    assert ask.outcome
    if ask.kind is AskKind.SCREEN:
        return wording.say("outcome", "outdated")
    choice = wording.say("key", ask.choice) if ask.outcome is Outcome.KEY_PRESSED else ""
    if ask.outcome is Outcome.CHOSEN and ask.sight:
        choice = excerpt(ask.sight.choices[int(ask.choice)], 60)
    return wording.say("outcome", ask.outcome, choice=choice)


def _ends_of(shown: str, kind: AskKind) -> str:
    """A dialog's title comes first and its choices last, and the picture has the rest."""
    limit = _MAX_DIALOG if kind is AskKind.DIALOG else _MAX_EXACT
    lines = (
        "\n".join(" ".join(line.split()) for line in shown.split("\n")) if kind is AskKind.DIALOG else shown
    )
    return lines if len(lines) <= limit else f"{lines[: limit // 3]}…{lines[-limit * 2 // 3 :]}"


def _visible(text: str) -> str:
    """Characters that show as nothing, or that reorder their neighbours, could disguise a command."""
    hidden = ("Cc", "Cf", "Zl", "Zp")
    return "".join(
        f"⟨U+{ord(c):04X}⟩" if c not in "\n\t" and unicodedata.category(c) in hidden else c for c in text
    )


def _picture(rows: tuple[str, ...], columns: int) -> bytes:
    from openarms import picture

    return picture.render(rows, columns)
