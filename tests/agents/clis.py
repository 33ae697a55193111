"""What a test has to know of each agent CLI: how its user sets it up, and what its model calls its tools."""

import asyncio
import json
import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path

from openarms.work import copies, repository
from tests.agents import hermes
from tests.agents.model import Call, Error
from tests.machine import PATIENCE, until, write

_ORDER = re.compile(r"^DO (\w+) ?(.*?)\s*$", re.MULTILINE)
_BY_FILE = re.compile(r"in the file (\S+) and act on it")


def _unwrapped(text):
    return re.split(r"\s*</(USER_REQUEST|pasted_content)", text)[0].rstrip()


class Cli:
    """Its model follows the last line of the form `DO order argument` that it was given."""

    # Whether its own policy asks before an edit, and whether it has a tool for questions.
    asks_to_edit = True
    question_tool = None
    takes_images = True

    def __init__(self, rig, model):
        self.rig, self.model = rig, model
        self.home = Path(rig.env["HOME"])
        self.orders = {}
        model.script = self._script
        rig.config["times"] |= {"restart": 0.05, "wind_down": 600}

    @property
    def program(self):
        return [os.environ[f"OPENARMS_TEST_{self.name.upper()}"]]

    def seat(self, name, role, *, trusted=True, **settings):
        rig = self.rig
        copy = copies.copy_of(repository.store_of(rig.home.worktrees, str(rig.project)), name)
        options, env = self.configure([str(rig.project), str(copy)] if trusted else [])
        seat = {"role": role, "provider": self.name, "project": "app", "env": env}
        rig.config["seats"][name] = seat | {"command": [*self.program, *options]} | settings

    def save(self, name, content):
        write(self.home, {name: json.dumps(content)})

    async def _script(self, request):
        if not request.tools:
            return "A title"
        typed = [_unwrapped(text) for role, text in request.messages if role == "user"]
        turn = next((text for text in reversed(typed) if "[OpenArms | " in text or "DO " in text), "")
        turn = turn[max(0, turn.rfind("[OpenArms | ")) :]
        if file := _BY_FILE.search(turn):
            return f"read: {request.results[-1]}" if request.results else self.read(file[1])
        if not (orders := _ORDER.findall(turn)):
            return f"heard: {turn.partition(chr(10))[2]}"
        order, argument = orders[-1]
        if order == "hang":
            await asyncio.Event().wait()
        if order in self.orders:
            return self.orders[order](request, argument)
        if order == "say":
            return argument
        if request.results:
            return f"result: {request.results[-1]}"
        return getattr(self, order)(*([request] if order == "tool" else []), argument)

    def turns(self):
        """Every turn of OpenArms's that the model has been given, once each."""
        seen = {}
        for request in filter(lambda request: request.tools, self.model.requests):
            for role, text in request.messages:
                if role == "user" and (found := re.search(r"\[OpenArms \| .* turn: (\w+)\]\n", text)):
                    seen.setdefault(found[1], _unwrapped(text[found.end() :]))
        return list(seen.values())

    def body_of(self, request):
        """The text of the latest turn, as the model got it."""
        text = next(text for _, text in reversed(request.messages) if "[OpenArms | topic" in text)
        return _unwrapped(text[text.rindex("[OpenArms | topic") :].partition("\n")[2])

    def tool(self, request, name, **arguments):
        return Call(next(tool for tool in request.tools if tool.endswith(name)), arguments)

    def fail(self, message):
        return Error(400, message)

    def ask(self, question):
        options = [{"label": label, "description": "A colour"} for label in ("Red", "Blue")]
        one = {"question": question, "header": "Colour", "options": options, "multiSelect": False}
        return Call(self.question_tool, {"questions": [one | self.question_extras]})

    async def screen(self, seat):
        return await self.rig.tmux("capture-pane", "-p", "-t", (await self.rig.seat(seat))["pane"])

    async def shows(self, seat, words):
        async def shown():
            return words in await self.screen(seat)

        await until(shown)

    async def type(self, seat, text, *, enter=True):
        """As a person at the desk."""
        pane = (await self.rig.seat(seat))["pane"]
        await self.rig.tmux("send-keys", "-t", pane, "-l", text)
        await self.shows(seat, text)
        await asyncio.sleep(0.2)  # A person's pause. Without it, some CLIs take Enter for part of a paste.
        if enter:
            await self.press(seat, "Enter")

    async def press(self, seat, key):
        """Again if need be: a CLI ignores a key that follows fast typing, or a new dialog, too closely."""
        pane = (await self.rig.seat(seat))["pane"]

        async def words():
            return re.sub(r"[\W\d]", "", await self.screen(seat))

        async def changed():
            return await words() != before

        async with asyncio.timeout(PATIENCE):
            while True:
                before = await words()
                await self.rig.tmux("send-keys", "-t", pane, key)
                with suppress(TimeoutError):
                    return await until(changed, 2)


class Hermes(Cli):
    name = "hermes"
    asks_to_edit = False
    question_tool = "clarify"

    def configure(self, trusted):
        lines = ("agent: {api_max_retries: 1, image_input_mode: native}", "memory: {nudge_interval: 0}")
        hermes.configure(self.rig, self.model, *lines, "skills: {creation_nudge_interval: 0}")
        return [], {}

    def run(self, command):
        return Call("terminal", {"command": command})

    def edit(self, path):
        return Call("write_file", {"path": path, "content": "hello\n"})

    def read(self, path):
        return Call("read_file", {"path": path, "limit": 2000})

    def ask(self, question):
        return Call("clarify", {"question": question, "choices": ["Red", "Blue"]})

    def limit(self, _):
        return Error(429, "Rate limit reached. Try again in 2 hours.", "rate_limit_error")


class Claude(Cli):
    name = "claude"
    question_tool, question_extras = "AskUserQuestion", {}

    def configure(self, trusted):
        state = {"hasCompletedOnboarding": True, "customApiKeyResponses": {"approved": ["dummy"]}}
        self.save(
            ".claude.json", state | {"projects": {f: {"hasTrustDialogAccepted": True} for f in trusted}}
        )
        return [], {"ANTHROPIC_BASE_URL": self.model.root, "ANTHROPIC_API_KEY": "dummy"}

    def run(self, command):
        return Call("Bash", {"command": command})

    def edit(self, path):
        return Call("Write", {"file_path": path, "content": "hello\n"})

    def read(self, path):
        return Call("Read", {"file_path": path})

    def limit(self, _):
        return Error(
            429, "Usage limit reached. Resets in 2 hours.", "rate_limit_error", {"x-should-retry": "false"}
        )


class Codex(Cli):
    name = "codex"

    def configure(self, trusted):
        provider = f'name = "scripted"\nbase_url = "{self.model.url}"\nwire_api = "responses"'
        lines = ['model = "scripted"', 'model_provider = "scripted"', "[model_providers.scripted]", provider]
        lines += [f'[projects."{folder}"]\ntrust_level = "trusted"' for folder in trusted]
        write(self.home, {".codex/config.toml": "\n".join(lines) + "\n"})
        return [], {}

    def run(self, command):
        escalation = {"sandbox_permissions": "require_escalated", "justification": "It writes."}
        return Call("exec_command", {"cmd": command} | escalation)

    def edit(self, path):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+hello\n*** End Patch"
        return Call("exec_command", {"cmd": f"apply_patch <<'END'\n{patch}\nEND"})

    def read(self, path):
        return Call("exec_command", {"cmd": f"cat {path}"})

    def limit(self, _):
        return Error(429, "Limit reached", "usage_limit_reached", more={"resets_at": int(time.time()) + 7200})


class Gemini(Cli):
    name = "gemini"
    question_tool, question_extras = "ask_user", {"type": "choice"}
    takes_images = False

    def configure(self, trusted):
        self.save(".gemini/settings.json", {"security": {"auth": {"selectedType": "gemini-api-key"}}})
        self.save(".gemini/trustedFolders.json", dict.fromkeys(trusted, "TRUST_FOLDER"))
        return ["-m", "gemini-2.5-flash"], {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": self.model.root,
        }

    def run(self, command):
        return Call("run_shell_command", {"command": command})

    def edit(self, path):
        return Call("write_file", {"file_path": path, "content": "hello\n"})

    def read(self, path):
        return Call("read_file", {"file_path": path})

    def limit(self, _):
        daily = [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]
        failure = {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": daily}
        return Error(429, "You exceeded your current quota. Resets in 2h.", more={"details": [failure]})


class Antigravity(Gemini):
    """The stand-in, unless OPENARMS_TEST_AGY names a real agy."""

    name = "antigravity"
    question_tool = None

    @property
    def program(self):
        real = os.environ.get("OPENARMS_TEST_AGY")
        return [real] if real else [sys.executable, str(Path(__file__).parents[1] / "agy")]

    def configure(self, trusted):
        settings = {"modelProvider": "gemini", "trustedWorkspaces": trusted, "showFeedbackSurvey": False}
        self.save(".gemini/antigravity-cli/settings.json", settings)
        self.save(".gemini/antigravity-cli/cache/onboarding.json", {"onboardingComplete": True})
        env = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": self.model.root}
        return [], env | {"AGY_CLI_DISABLE_AUTO_UPDATE": "true"}

    def run(self, command):
        return Call("run_command", {"CommandLine": command, "Cwd": str(self.rig.project)})

    def edit(self, path):
        return Call("write_to_file", {"TargetFile": path, "CodeContent": "hello\n", "Overwrite": True})

    def read(self, path):
        return Call("view_file", {"AbsolutePath": path})


CLIS = {cli.name: cli for cli in (Hermes, Claude, Codex, Gemini, Antigravity)}
