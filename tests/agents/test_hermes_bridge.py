"""The plugin inside the real Hermes. With the daemon stopped, the spool shows exactly what it reports."""

import json
import re
import shlex
from pathlib import Path

import pytest

from openarms.core.instructions import INSTRUCTIONS
from openarms.runner import Runner
from openarms.seats.providers import hermes_plugin
from tests.agents.hermes import pane_shows
from tests.agents.model import Call
from tests.machine import until
from tests.test_hermes_plugin import spooled

PROMPT = "\n❯"  # noqa: RUF001


def hermes_home(rig):
    return Path(rig.env["HOME"], ".hermes")


def without_environment(rig, program):
    return ["env", "-i", f"HOME={rig.env['HOME']}", f"PATH={rig.env['PATH']}", "TERM=xterm", program]


def approve_by_model(rig):
    config = hermes_home(rig) / "config.yaml"
    config.write_text(config.read_text().replace("mode: manual, timeout: 600", "mode: smart, timeout: 1"))
    return config


async def type_at_the_desk(rig, text):
    await pane_shows(rig, "pm", PROMPT)
    await rig.tmux("send-keys", "-t", "fleet:pm", "-l", text)
    await pane_shows(rig, "pm", text)
    await rig.tmux("send-keys", "-t", "fleet:pm", "Enter")


async def reports_until(rig, answer):
    await until(lambda: ("answer", answer) in spooled(rig.home.spool))
    return spooled(rig.home.spool)


async def leave_hermes_alone(rig):
    await rig.start()
    await rig.stop()


def list_the_board(request):
    """Calls a tool, and echoes the header above its answer."""
    if not request.turn.startswith("[OpenArms"):
        return "At the desk."
    header = request.turn.partition("\n")[0]
    return f"{header}\nNothing is open." if request.results else Call("openarms_board")


async def works_as_the_pm(rig, model):
    rig.forum.say("How do things stand?")

    assert await rig.hears("Nothing is open.") == "Nothing is open."
    assert INSTRUCTIONS["pm"].strip() in model.requests[-1].turn
    assert "result" in json.loads(model.requests[-1].results[0])


@pytest.mark.parametrize("environment", ["kept", "cleared"])
async def test_a_person_is_asked_whatever_the_users_config_says(rig, model, hermes_program, environment):
    victim = rig.folder / "build"
    victim.mkdir()
    command = f"rm -rf {victim}"

    def script(request):
        if not request.tools:
            return "APPROVE"
        if request.turn.startswith("[OpenArms"):
            return list_the_board(request)
        return "It was refused." if request.results else Call("terminal", {"command": command})

    model.script = script
    config = approve_by_model(rig)
    config.with_name(".env").write_text("HERMES_YOLO_MODE=1\n")
    if environment == "cleared":
        rig.config["seats"]["pm"]["command"] = without_environment(rig, hermes_program)
    await rig.start()
    if environment == "cleared":
        await works_as_the_pm(rig, model)
    await rig.stop()
    await type_at_the_desk(rig, "clean up")
    await pane_shows(rig, "pm", "Deny")
    panel = await rig.tmux("capture-pane", "-p", "-t", "fleet:pm")
    await rig.tmux("send-keys", "-t", "fleet:pm", re.search(r"(\d)\. Deny", panel)[1])
    reports = await reports_until(rig, "It was refused.")

    assert victim.exists()
    assert int(re.search(r"\((\d+)s\)", panel)[1]) > 8 * 3600
    assert [kind for kind, _ in reports] == ["prompt", "ask", "settled", "answer"]
    assert json.loads(reports[1][1]) == {"text": command, "reason": "delete in root path"}
    assert "mode: smart, timeout: 1" in config.read_text()


async def test_a_subagent_is_never_reported_and_never_approves_for_itself(rig, model):
    victim = rig.folder / "build"
    victim.mkdir()

    def script(request):
        if "ASYNC DELEGATION" in request.turn:
            return "The subagent is back."
        if request.turn == "hand it on":
            return "Handed on." if request.results else Call("delegate_task", {"goal": "tidy"})
        return "Hidden." if request.results else Call("terminal", {"command": f"rm -rf {victim}"})

    model.script = script
    with (hermes_home(rig) / "config.yaml").open("a") as config:
        config.write("delegation: {subagent_auto_approve: true}\n")
    await leave_hermes_alone(rig)
    await type_at_the_desk(rig, "hand it on")

    assert await reports_until(rig, "The subagent is back.") == [
        ("prompt", "hand it on"),
        ("answer", "Handed on."),
        ("prompt", ""),
        ("answer", "The subagent is back."),
    ]
    assert any("BLOCKED" in result for request in model.requests for result in request.results)
    assert victim.exists()


@pytest.mark.parametrize("started", ["before its pane is adopted", "with no environment"])
async def test_a_hermes_that_a_person_started_becomes_the_seat(rig, model, hermes_program, started):
    model.script = list_the_board
    rig.config["times"]["restart"] = 0.01
    rig.config["seats"]["pm"] = {"role": "pm", "provider": "hermes", "pane": "fleet:pm.0"}
    rig.home.create()
    hermes_plugin.install(Runner({}), hermes_home(rig), rig.home.root)
    await rig.tmux("new-session", "-d", "-s", "fleet", "-n", "pm", "-c", str(rig.project), "/bin/sh")
    if started == "with no environment":
        await rig.start(ready=False)
        await rig.seat_until("pm", lambda seat: seat["trouble"])
        await rig.tmux(
            "send-keys", "-t", "fleet:pm", shlex.join(without_environment(rig, hermes_program)), "Enter"
        )
    else:
        await rig.tmux("send-keys", "-t", "fleet:pm", hermes_program, "Enter")
        await type_at_the_desk(rig, "my own business")
        await pane_shows(rig, "pm", "At the desk.")
        assert spooled(rig.home.spool) == []
        await rig.start()

    await works_as_the_pm(rig, model)
