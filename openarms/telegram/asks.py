"""An ask as a message: with its buttons while it is open, and with its outcome in their place afterwards."""

import asyncio
import unicodedata
from contextlib import suppress

from telegram import InputMediaPhoto
from telegram.error import BadRequest, ChatMigrated

from openarms.core import asks
from openarms.core.actions import CloseAsk, ShowAsk
from openarms.core.ask import Ask, AskKind, Outcome, Shown
from openarms.core.ask_events import AskShown
from openarms.core.chat_events import MessageRefused
from openarms.core.fleet import Place
from openarms.runtime.engine import Engine
from openarms.runtime.outbox import Job
from openarms.telegram import buttons, client, markdown
from openarms.telegram.content import Content, styled
from openarms.telegram.markdown import Rich
from openarms.telegram.pacer import Priority, Unwanted
from openarms.telegram.writer import Writer
from openarms.wording import Wording, excerpt

# With the lines around them, these fit a message and a caption, even if each character counts twice.
_MAX_EXACT, _MAX_DIALOG, _MAX_DETAIL = 1600, 330, 250


class AskMessages:
    def __init__(self, engine: Engine, writer: Writer, wording: Wording) -> None:
        self._engine = engine
        self._writer = writer
        self._wording = wording

    async def show(self, job: Job[ShowAsk]) -> None:
        state = self._engine.state
        if not (ask := state.asks.get(job.action.ask)):
            return
        # An agent stands still until it is answered, and a key's picture is awaited like a command's reply.
        priority = Priority.COMMAND if ask.kind is AskKind.SCREEN or ask.shown else Priority.ANSWER
        due = await content(self._wording, ask)
        if ask.shown and due.photo and await self._change_picture(ask.shown, due, priority):
            return

        def if_still_open() -> Content:
            if not state.asks.get(ask.id):
                raise Unwanted
            return due

        async def record(place: Place, message: int) -> None:
            await job.finish(AskShown(ask.id, Shown(place, message, bool(due.file or due.photo))))

        place = state.sessions[ask.asked_in].place or state.general
        try:
            await self._writer.deliver(place, due, priority, record, if_still_open)
        except BadRequest as error:
            await job.finish(MessageRefused(due.rich.text, str(error)))

    async def _change_picture(self, shown: Shown, due: Content, priority: Priority) -> bool:
        assert due.photo
        media, markup = (
            InputMediaPhoto(due.photo, due.rich.text),
            buttons.keyboard(due.buttons, self._wording),
        )
        writer, chat = self._writer, shown.place.chat
        try:
            await writer.insist(
                writer.pacers.writes(chat),
                priority,
                lambda _: writer.bot.edit_message_media(media, chat, shown.message, reply_markup=markup),
            )
        except (BadRequest, ChatMigrated) as error:
            return client.says(error, "message is not modified")
        return True

    async def close(self, job: Job[CloseAsk]) -> None:
        ask, shown, writer = (
            await self._engine.store.find(Ask, job.action.ask),
            job.action.shown,
            self._writer,
        )
        assert ask
        words = text(self._wording, ask)

        async def edit(_: bool) -> None:
            if shown.captioned:
                await writer.bot.edit_message_caption(shown.place.chat, shown.message, caption=words)
            else:
                await client.edit(writer.bot, shown.place, shown.message, words)

        with suppress(BadRequest, ChatMigrated):
            await writer.insist(writer.pacers.writes(shown.place.chat), Priority.RESULT, edit)


async def content(wording: Wording, ask: Ask) -> Content:
    offered, words = asks.buttons(ask), text(wording, ask)
    if ask.permission and len(exact := _visible(ask.permission.text)) > _MAX_EXACT:
        return Content(Rich(words), offered, file=("request.txt", exact.encode()))
    if ask.sight and ask.sight.rows:
        photo = await asyncio.to_thread(_picture, ask.sight.rows, ask.sight.columns)
        return Content(Rich(words), offered, photo=photo)
    if ask.permission and exact.strip():
        # As code, in which Telegram makes no link or command of anything.
        heading, _, rest = words.partition(f"\n\n{exact}")
        parts = [
            Rich(f"{heading}\n\n"),
            styled(exact.rstrip(), "pre"),
            Rich(exact[len(exact.rstrip()) :] + rest),
        ]
        return Content(markdown.join(parts, ""), offered)
    return Content(Rich(words), offered)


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
