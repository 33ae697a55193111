"""The tmux commands. A pane is trusted only while it carries its launch and runs the same process.

Pane ids start again with each server, and options survive `respawn-pane`, so neither is proof alone.
No text from a person or an agent is ever an argument here: it travels in files.
"""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from openarms.runner import Runner
from openarms.runtime.backoff import Backoff

SESSION = "fleet"
_TIMEOUT_SECONDS = 10
_GONE = ("no server running", "No such file or directory", "server exited", "lost server", "can't find")
# An adopted pane's own process is usually a shell, which outlives the agent and must never get a turn.
_SAME_PROGRAM = "?@openarms_program,#{==:#{@openarms_program},#{pane_current_command}},1"
_FIELDS = (
    "pane_id",
    "pane_pid",
    "pane_dead",
    "pane_dead_status",
    "pane_input_off",
    "cursor_x",
    "cursor_y",
    "cursor_flag",
    "keypad_cursor_flag",
    "pane_width",
    "window_active_clients",
    "pid",
    "pane_tty",
    "@openarms_seat",
    "@openarms_launch",
    "@openarms_turn",
    "@openarms_group",
    _SAME_PROGRAM,
    "session_name",
)
_FORMAT = "|".join(f"#{{{field}}}" for field in _FIELDS)
_SHELLS = ("sh", "bash", "zsh", "fish", "dash", "ksh", "csh", "tcsh", "nu", "xonsh", "elvish", "pwsh")
_END_SECONDS = 2


class TmuxError(Exception):
    """tmux could not say. Nothing is known about any pane."""


class _Gone(TmuxError):
    """The server or the pane does not exist."""


@dataclass(frozen=True, slots=True)
class Pane:
    id: str
    session: str
    seat_tag: str
    # Empty unless OpenArms started or adopted the program that is in it.
    launch: str
    # The process group of an adopted agent.
    group: str
    pid: int
    server: int
    terminal: str
    dead: bool
    exit_status: str
    takes_input: bool
    # The id of the last turn pasted.
    receipt: str
    cursor_x: int
    cursor_y: int
    cursor_shown: bool
    application_arrows: bool
    width: int
    # Somebody is attached, and has its window in front.
    watched: bool

    @classmethod
    def parse(cls, line: str) -> "Pane":
        field = dict(zip(_FIELDS, line.split("|", len(_FIELDS) - 1), strict=True))
        launch, _, launched_pid = field["@openarms_launch"].partition("-")
        return cls(
            field["pane_id"],
            field["session_name"],
            field["@openarms_seat"],
            launch if launched_pid == field["pane_pid"] and field[_SAME_PROGRAM] == "1" else "",
            field["@openarms_group"],
            int(field["pane_pid"]),
            int(field["pid"]),
            field["pane_tty"],
            field["pane_dead"] == "1",
            field["pane_dead_status"],
            field["pane_input_off"] != "1",
            field["@openarms_turn"],
            int(field["cursor_x"]),
            int(field["cursor_y"]),
            field["cursor_flag"] == "1",
            field["keypad_cursor_flag"] == "1",
            int(field["pane_width"]),
            field["window_active_clients"] not in ("", "0"),
        )


@dataclass(frozen=True, slots=True)
class Screen:
    pane: Pane
    rows: list[str]
    # The same rows, with their colours.
    styled: list[str]
    title: str


class Tmux:
    def __init__(self, runner: Runner, program: str, socket: str | None, channel: str) -> None:
        self._runner = runner
        self.command = [program, "-u", *(("-L", socket) if socket else ())]
        self._channel = channel
        self._launching = asyncio.Lock()
        self._paste_flags: str | None = None

    async def panes(self) -> list[Pane]:
        try:
            return await self._parse(await self._run(["list-panes", "-a", "-F", _FORMAT]))
        except _Gone:
            return []
        except TmuxError as error:
            # A server that has no session words it this way.
            if "no current target" in str(error):
                return []
            raise

    async def launch(self, name: str, tag: str, launch: str, command: Sequence[str]) -> str:
        """Start a command in the seat's old pane or in a new window, and return the pane's id."""
        await self.end(tag)
        async with self._launching:
            panes = await self.panes()
            target = f"={SESSION}:={launch}"
            if old := next((pane for pane in panes if pane.seat_tag == tag and pane.launch), None):
                target, start = old.id, ["respawn-pane", "-k", "-t", old.id]
            elif any(pane.session == SESSION for pane in panes):
                start = ["new-window", "-d", "-t", f"={SESSION}:", "-n", launch]
            else:
                start = ["new-session", "-d", "-s", SESSION, "-n", launch, "-x", "160", "-y", "50"]
            # One list, so that no pane exists unmarked, whenever the daemon dies.
            printed = await self._run(
                [*start, *command],
                ["set-option", "-p", "-t", target, "remain-on-exit", "on"],
                ["set-option", "-p", "-t", target, "@openarms_seat", tag],
                ["set-option", "-pF", "-t", target, "@openarms_launch", f"{launch}-#{{pane_pid}}"],
                ["set-hook", "-p", "-t", target, "pane-died", f"wait-for -S {self._channel}"],
                ["display-message", "-p", "-t", target, "#{pane_id}"],
                *([] if old else [["rename-window", "-t", target, "--", name]]),
            )
            return printed[-1]

    async def end(self, tag: str) -> None:
        """End an agent that OpenArms started, with its process group. Its pane and its screen stay."""
        for signal in ("TERM", "KILL"):
            backoff = Backoff(first=0.005, most=0.1)
            alive = await self._alive(tag)
            for pane in alive:
                await self._runner.run(["/bin/sh", "-c", f"kill -s {signal} -- -{pane.pid}"], timeout=10)
            deadline = time.monotonic() + _END_SECONDS
            while alive and time.monotonic() < deadline:
                await backoff.wait()
                alive = await self._alive(tag)
            if not alive:
                return

    async def _alive(self, tag: str) -> list[Pane]:
        return [pane for pane in await self.panes() if pane.seat_tag == tag and pane.launch and not pane.dead]

    async def find(self, target: str) -> Pane:
        """The pane that a person has named, in any of tmux's ways."""
        try:
            # Alone, display-message falls back on another pane when it cannot find this one.
            printed = await self._run(
                ["has-session", "-t", target], ["display-message", "-p", "-t", target, _FORMAT]
            )
        except _Gone:
            raise TmuxError(f"tmux has no pane “{target}”") from None
        return Pane.parse(printed[-1])

    async def adopt(self, pane: Pane, launch: str, group: str) -> None:
        """Mark a pane as this launch's, for as long as this process group is in front in its terminal."""
        if not (group.isdecimal() and await self._in_front([group])):
            raise TmuxError("no agent in its pane has said that it is ready")
        [program, known] = await self._run(
            ["display-message", "-p", "-t", pane.id, "#{pane_current_command}"],
            ["display-message", "-p", "-t", pane.id, "#{@openarms_program}"],
        )
        # `agent; exec bash` hands the agent's process group on to another program.
        if pane.group == group and program != known:
            raise TmuxError(f"{program} has taken the place of the agent in its pane")
        await self._run(
            ["set-option", "-p", "-t", pane.id, "--", "@openarms_program", program],
            ["set-option", "-p", "-t", pane.id, "@openarms_group", group],
        )
        if program.lstrip("-") in _SHELLS:
            raise TmuxError(f"its pane runs {program}, and an agent cannot be told from a shell around it")
        await self._run(["set-option", "-p", "-t", pane.id, "@openarms_launch", f"{launch}-{pane.pid}"])

    async def _parse(self, lines: Sequence[str]) -> list[Pane]:
        """A program's name is not enough: a REPL may have the agent's, and a shell may sit behind sudo."""
        panes = [Pane.parse(line) for line in lines]
        groups = [pane.group for pane in panes if pane.group and pane.launch]
        gone = {*groups} - await self._in_front(groups) if groups else ()
        return [replace(pane, launch="") if pane.group in gone else pane for pane in panes]

    async def _in_front(self, groups: Sequence[str]) -> set[str]:
        listed = await self._ps("pid=", "-o", "tpgid=", "-p", ",".join(groups))
        rows = (line.split() for line in listed.splitlines())
        return {row[0] for row in rows if len(row) == 2 and row[0] == row[1]}

    async def front_of(self, pane: Pane) -> tuple[str, str]:
        """The process group that has the pane's terminal, and its leader's command line."""
        group = (await self._ps("tpgid=", "-p", str(pane.pid))).strip()
        return group, (await self._ps("args=", "-ww", "-p", group)).strip() if group.isdecimal() else ""

    async def _ps(self, *arguments: str) -> str:
        try:
            return (await self._runner.run(["ps", "-o", *arguments], timeout=_TIMEOUT_SECONDS)).output
        except OSError as error:
            raise TmuxError(f"ps could not be run: {error}") from error

    async def look(self, pane_id: str, launch: str) -> Screen | None:
        """The pane as it is now, or None unless this launch is alive in it."""
        screen = await self.capture(pane_id)
        return screen if screen and screen.pane.launch == launch and not screen.pane.dead else None

    async def capture(self, pane_id: str) -> Screen | None:
        listing = ["list-panes", "-t", pane_id, "-f", f"#{{==:#{{pane_id}},{pane_id}}}", "-F"]
        capture = ["capture-pane", "-p", "-t", pane_id]
        try:
            facts, title, *rows = await self._run(
                [*listing, _FORMAT], [*listing, "#{pane_title}"], capture, [*capture, "-e"]
            )
        except _Gone:
            return None
        [pane] = await self._parse([facts])
        return Screen(pane, rows[: len(rows) // 2], rows[len(rows) // 2 :], title)

    async def send(
        self, pane_id: str, launch: str, file: Path, keys: str, *, receipt: str | None = None
    ) -> bool:
        """Give keys, by way of a file, to a pane's program if it is still this launch. True if they went.

        The test, the paste and the receipt are one command list, which tmux runs without a break. A
        buffer reaches the program even in copy mode, and never another pane, as `send-keys` may.
        """
        self._runner.write(file, keys)
        buffer = f"openarms-{launch}-{file.name}"
        facts = f"#{{@openarms_launch}}-#{{pane_dead}}#{{pane_input_off}}#{{{_SAME_PROGRAM}}}"
        guard = f"#{{==:{facts},{launch}-#{{pane_pid}}-001}}"
        steps = [f"paste-buffer {await self._flags()} -b {buffer} -t {pane_id}", "display-message -p sent"]
        if receipt:
            guard = f"#{{&&:{guard},#{{!=:#{{@openarms_turn}},{receipt}}}}}"
            steps.insert(1, f"set-option -p -t {pane_id} @openarms_turn {receipt}")
        try:
            printed = await self._run(
                # tmux expands formats in a path, so it gets a plain name in the current folder.
                ["load-buffer", "-b", buffer, file.name],
                ["if-shell", "-F", "-t", pane_id, guard, " ; ".join(steps)],
                ["delete-buffer", "-b", buffer],
                cwd=file.parent,
            )
        except _Gone:
            return False
        return "sent" in printed

    async def wait_for_a_death(self) -> None:
        """Returns when a seat's program or the server ends, and at once if there is no server."""
        await self._runner.run([*self.command, "wait-for", self._channel], timeout=None, tethered=True)

    async def _flags(self) -> str:
        # From 3.7 on, tmux spells out control characters, the paste brackets included, unless given -S.
        if self._paste_flags is None:
            usage = "".join(await self._run(["list-commands", "paste-buffer"]))
            self._paste_flags = "-rS" if "S" in usage.partition("[-")[2].partition("]")[0] else "-r"
        return self._paste_flags

    async def _run(self, *commands: Sequence[str], cwd: Path | str = "/") -> list[str]:
        arguments = [word for command in commands for word in (";", *command)][1:]
        try:
            finished = await self._runner.run([*self.command, *arguments], cwd=cwd, timeout=_TIMEOUT_SECONDS)
        except OSError as error:
            raise TmuxError(f"tmux could not be run: {error}") from error
        if finished.exit_code != 0:
            complaint = finished.output.strip() or "it did not answer"
            gone = any(phrase in complaint for phrase in _GONE)
            raise (_Gone if gone else TmuxError)(f"tmux: {complaint}")
        return finished.output.removesuffix("\n").split("\n")
