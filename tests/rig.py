"""The real daemon as a process, on a throwaway home, a private tmux server and the local forum."""

import asyncio
import copy
import shlex
import signal
import sys
import time
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from openarms.home import Home
from openarms.relay import client
from openarms.runner import Runner
from openarms.sandbox import rig as wiring
from openarms.sandbox.forum import Forum, serve
from openarms.sandbox.private_tmux import private_tmux
from tests.machine import PATIENCE, bare_environment, git, run, until, write
from tests.puppeteer import Puppet

LANES = ["Intake", "In progress", "Review", "Done", "Archive"]


class Rig:
    def __init__(self, folder, forum, api_url, tmux_socket):
        self.folder, self.forum, self.tmux_socket = folder, forum, tmux_socket
        self.home = Home(folder / "home")
        self.project = folder / "project"
        self.project.mkdir()
        self.config = {
            "projects": {"app": {"path": str(self.project), "checks": {}}},
            "seats": {},
            "times": {},
        }
        self.env = bare_environment(folder / "user") | wiring.variables(
            forum, api_url, self.home.root, tmux_socket
        )
        self.daemon = None
        self._program = ["-m", "openarms"]

    def add(self, name, mode="manual", **settings):
        """A puppet in a seat. The one called pm is the PM, and any other is a worker on the project."""
        puppet = Puppet(self, name)
        command = [sys.executable, str(Path(__file__).with_name("puppet.py")), str(puppet.folder), mode]
        place = {"role": "pm"} if name == "pm" else {"role": "worker"}
        if name != "pm" and "cwd" not in settings:
            place["project"] = "app"
        self.config["seats"][name] = place | {"provider": "custom", "command": command} | settings
        return puppet

    def check(self, **checks):
        self.config["projects"]["app"]["checks"] = checks

    def set_project(self, **settings):
        self.config["projects"]["app"] |= settings

    def commit(self, files):
        """Commit files in the project's own checkout. The first commit makes it a git repository."""
        git(self.project, "init", "-q", "-b", "main")
        write(self.project, files)
        git(self.project, "add", "-f", "--", *files)
        git(self.project, "commit", "-qm", "By the owner", "--", *files)

    def write_config(self):
        self.home.root.mkdir(parents=True, exist_ok=True)
        self.home.config.write_text(wiring.toml(self.config), encoding="utf-8")

    async def spawn(self, *options):
        self.write_config()
        with (self.folder / "daemon.log").open("ab") as log:
            self.daemon = await asyncio.create_subprocess_exec(
                sys.executable, *self._program, "serve", *options, env=self.env, stdout=log, stderr=log
            )

    async def start(self, *options, ready=True):
        await self.spawn(*options)

        async def up():
            assert self.daemon.returncode is None, self.log
            try:
                return all(seat["ready"] or not ready for seat in (await self.call("seat.list"))["seats"])
            except client.DaemonError:
                return False

        await until(up)

    async def start_at(self, moment):
        """Start the daemon, or start it again, with its clock and the forum's set to this moment."""
        await self.stop()
        shift = moment.timestamp() - time.time()
        self.forum.clock = lambda: time.time() + shift
        shifted = f"import time; real = time.time; time.time = lambda: real() + {shift}"
        self._program = ["-c", f"{shifted}; import openarms.__main__"]
        await self.start()

    async def stop(self, how=signal.SIGTERM):
        if self.daemon and self.daemon.returncode is None:
            self.daemon.send_signal(how)
            await asyncio.wait_for(self.daemon.wait(), PATIENCE)

    async def kill(self):
        await self.stop(signal.SIGKILL)

    @property
    def log(self):
        return (self.folder / "daemon.log").read_text()

    async def call(self, method, **params):
        return await asyncio.to_thread(client.call, method, params, home=str(self.home.root))

    async def cli(self, *arguments):
        return await run(sys.executable, "-m", "openarms", *arguments, env=self.env)

    async def tmux(self, *arguments):
        return (await run("tmux", "-u", "-L", self.tmux_socket, *arguments, env=self.env)).stdout.strip()

    @asynccontextmanager
    async def attached(self, name):
        """Somebody sits at the desk, by `openarms seat attach`, in a terminal that is another pane."""
        command = shlex.join(["env", "-u", "TMUX", sys.executable, "-m", "openarms", "seat", "attach", name])
        size, home = ("-x", "160", "-y", "51"), f"OPENARMS_HOME={self.home.root}"
        await self.tmux("new-session", "-d", "-s", "desk", *size, "-e", home, command)
        pane = (await self.seat(name))["pane"]

        async def looking():
            return pane in (await self.tmux("list-clients", "-F", "#{pane_id}")).split()

        await until(looking)
        yield
        await self.tmux("kill-session", "-t", "desk")

    async def seat(self, name):
        return next(seat for seat in (await self.call("seat.list"))["seats"] if seat["name"] == name)

    async def seat_until(self, name, condition):
        async def holds():
            return condition(await self.seat(name))

        await until(holds)

    async def cards(self):
        return (await self.call("board.list"))["cards"]

    async def events(self, session_id):
        return (await self.call("events.list", session_id=session_id, limit=500))["events"]

    def session(self, topic=None):
        return f"topic:{self.forum.chat_id}:{topic or 'general'}"

    async def settled(self):
        """Every update is confirmed, every run has ended and every action is done."""
        await self.forum.until(lambda: not self.forum.pending_updates, PATIENCE)

        async def quiet():
            return not any((await self.call("work.pending")).values())

        await until(quiet)

    def said(self, topic=None):
        """What the bot has said, less the pinned summary, which is the one silent message in General."""
        return [message.text for message in self.from_bot(topic) if topic or not message.silent]

    def from_bot(self, topic=None):
        return [message for message in self.forum.messages(topic) if message.sender == self.forum.bot]

    async def hears(self, words, topic=None):
        return (await self.message(words, topic)).text

    async def message(self, words, topic=None, after=None):
        """The bot's first message with these words, or its first since an earlier message.

        It is a copy, as a phone that missed later edits would show it, so its buttons stay.
        """

        def find():
            fresh = (
                m for m in self.from_bot(topic) if (topic or not m.silent) and (not after or m.id > after.id)
            )
            return next((message for message in fresh if words in message.text), None)

        return copy.copy(await self.forum.until(find, PATIENCE))

    async def command(self, text, topic=None):
        """The bot's next message after this one."""
        return await self.message("", topic, after=self.forum.say(text, topic))

    async def reply(self, message, text, **options):
        """Reply to a message of the bot's, once the daemon has learnt that message's id."""
        # Each write is committed before the next one is made.
        await self.command("/help", self.forum.create_topic("Aside"))
        return self.forum.say(text, message.topic, reply_to=message, **options)

    async def answer_to_reply(self, message, text):
        return await self.message("", message.topic, after=await self.reply(message, text))

    async def tap(self, message, label, **options):
        """Press a button, and return what the phone shows in answer."""
        tap = self.forum.tap(message, label, **options)
        await self.forum.until(lambda: tap.answer is not None, PATIENCE)
        return tap.answer

    def lanes(self):
        """The lanes that hold any message, with their texts."""
        topics = {name: self.forum.topic_named(name) for name in LANES}
        return {name: texts for name, topic in topics.items() if topic and (texts := self.said(topic))}

    async def shows(self, lane, words):
        """Wait until the one card on the board is in this lane with these words, and return its text."""

        def text():
            lanes = self.lanes()
            return (
                list(lanes) == [lane] and len(lanes[lane]) == 1 and words in lanes[lane][0] and lanes[lane][0]
            )

        return await self.forum.until(text, PATIENCE)

    async def lanes_open(self):
        await self.forum.until(lambda: all(self.forum.topic_named(name) for name in LANES), PATIENCE)


@asynccontextmanager
async def open_rig(folder, forum=None):
    forum = forum or Forum(writes_per_minute=0)
    async with AsyncExitStack() as stack:
        server = await stack.enter_async_context(serve(forum))
        socket = await stack.enter_async_context(private_tmux(Runner(bare_environment(folder / "user"))))
        rig = Rig(folder, forum, server.api_url, socket)
        stack.push_async_callback(rig.kill)
        yield rig
