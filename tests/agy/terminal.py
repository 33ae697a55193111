"""The screen and the keys."""

import asyncio
import codecs
import os
import re
import signal
import sys
import time
import tty

from customization import DATA, read_json
from peers import shell

PASTE_SECONDS, BOX_LINES = 0.1, 8
# A key that comes with an Escape is read as Alt and that key, and so both are lost.
KEY = re.compile(
    r"\x1b\[200~(?P<paste>.*?)\x1b\[201~|(?!\x1b\[200~)(\x1b\[[\d;]*[@-~]|\x1b[^[]|\x1b\Z|[^\x1b])", re.S
)
TRUST = """Accessing workspace:\n\n{}\n\nDo you trust the contents of this project?\n
Antigravity CLI requires permission to read, edit, and execute files here.\n
> Yes, I trust this folder\n  No, exit\n\n  ↑/↓ Navigate · enter Confirm"""


class Terminal:
    def __init__(self, model):
        self.model, self.lines, self.draft, self.dialog = model, ["Antigravity CLI 1.5.18"], "", None
        self.turn, self.answer, self.pasted, self.unread, self.last = None, None, 0, "", None
        self.queue, self.decoder = asyncio.Queue(), codecs.getincrementaldecoder("utf-8")("replace")

    def draw(self):
        width, height = os.get_terminal_size()
        box = ("> " + "\n  ".join(self.draft.split("\n")[-BOX_LINES:])).split("\n")
        rows = [*(["⣾  Generating..."] if self.turn else []), "─" * width, *box, "─" * width]
        hint = "esc to cancel" if self.turn else "" if self.draft or self.dialog else "? for shortcuts"
        rows = [
            *self.lines,
            *([self.dialog] if self.dialog else rows),
            hint + self.model.rjust(width - len(hint)),
        ]
        cursor = "\x1b[?25l" if self.dialog else f"\x1b[2A\x1b[{len(box[-1]) % width + 1}G\x1b[?25h"
        text = "\r\n".join("\n".join(rows).split("\n")[-height:])
        print(f"\x1b[?2004h\x1b[H\x1b[K\n\x1b[J\x1b[H{text}{cursor}", end="", flush=True)

    def say(self, text):
        self.lines.append(text)
        self.draw()

    async def ask(self, dialog):
        self.dialog, self.answer = dialog, asyncio.get_running_loop().create_future()
        self.draw()
        try:
            await self.answer
        finally:
            self.dialog = None
            self.draw()

    async def permit(self, title, about, yes, no):
        rule = "─" * os.get_terminal_size().columns
        await self.ask(f"{title}\n{rule}\n\n{about}\n> 1. {yes}\n  2. {no}\n\n  ↑/↓ Navigate · tab Amend")

    def read(self):
        self.unread += self.decoder.decode(os.read(0, 1 << 16) or sys.exit())
        while key := KEY.match(self.unread):
            self.unread = self.unread[key.end() :]
            if key["paste"] is None:
                self.press(key[0])
                self.last = key[0]
            elif not self.dialog:
                self.draft += re.sub(r"\r\n?", "\n", key["paste"])
                self.pasted = time.monotonic()
        self.draw()

    def press(self, key):
        if key == self.last == "\x03":
            sys.exit()
        elif self.turn and (key in ("\x1b", "\x03") or (self.dialog and key == "2")):
            self.turn.cancel()
        elif self.dialog:
            if key in ("\r", "1") and not self.answer.done():
                self.answer.set_result(None)
        elif key == "\x15":
            self.draft = self.draft.rpartition("\n")[0]
        elif key == "\x7f":
            self.draft = self.draft[:-1]
        elif key.isprintable():
            self.draft += key
        elif key == "\r" and self.draft.strip() and time.monotonic() - self.pasted > PASTE_SECONDS:
            if self.draft.endswith("\\"):
                self.draft = self.draft[:-1] + "\n"
            elif re.search(r"(?<!\S)@\S*\Z", self.draft):
                self.draft += " "
            else:
                self.queue.put_nowait(self.draft)
                self.draft = ""

    async def run(self, agent):
        tty.setraw(0)
        asyncio.get_running_loop().add_reader(0, self.read)
        asyncio.get_running_loop().add_signal_handler(signal.SIGWINCH, self.draw)
        if not read_json(DATA / "cache/onboarding.json").get("onboardingComplete"):
            await self.ask("Welcome to Antigravity CLI! Choose your color scheme\n  ↑/↓ Navigate")
        if os.getcwd() not in agent.settings.get("trustedWorkspaces", ()):
            await self.ask(TRUST.format(os.getcwd()))
        self.draw()
        await agent.connect()
        while (text := await self.queue.get()).strip() not in ("/exit", "/quit"):
            if text.startswith("/"):
                self.say(f"⚠ Unknown command: {text.split()[0]}")
            elif text.startswith("!"):
                self.say((await shell(text[1:], None, {}))[1])
            else:
                self.turn = turn = asyncio.create_task(agent.turn(text))
                self.say("> " + text.replace("\n", "\n  "))
                await asyncio.wait([turn])
                self.turn = None
                stopped = "  ⎿  Interrupted · What should Antigravity CLI do instead?"
                self.say(stopped if turn.cancelled() else turn.result() or "")
        print(f"\x1b[?2004l\r\n\nagy --conversation={agent.id}\r")
