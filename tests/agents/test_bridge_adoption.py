"""Each CLI with its bridge: started by a person and adopted, and launched by OpenArms."""

import json
import shlex

from openarms.config import SeatConfig
from openarms.core.fleet import Role
from openarms.core.instructions import INSTRUCTIONS
from openarms.runner import Runner
from openarms.seats.bridging import BRIDGES
from openarms.seats.providers import PROVIDERS
from openarms.seats.providers.base import Prompt
from openarms.seats.tmux import Tmux
from openarms.tools import registry
from tests.machine import until

PANE = "fleet:mine.0"
# An adopted agent asks only if its user has started it so.
ASKING = {"claude": ["--permission-mode", "default"], "codex": ["--ask-for-approval", "on-request"]}


async def install(rig, *providers):
    rig.write_config()
    done = await rig.cli("bridge", "install", *providers)
    assert done.returncode == 0, done.stderr


async def shows(rig, words):
    async def shown():
        return words in await rig.tmux("capture-pane", "-pJ", "-t", PANE)

    await until(shown)


async def enter(rig, text):
    await rig.tmux("send-keys", "-t", PANE, text, "Enter")


def latest(cli):
    return next(request for request in reversed(cli.model.requests) if request.tools)


def our_tools(request):
    return [name for name in request.tools if "openarms_" in name]


def is_instructed(request):
    lines = INSTRUCTIONS[Role.PM].splitlines()
    # Gemini escapes an apostrophe.
    return all(line.rpartition("'")[2] in json.dumps(request.body) for line in (lines[0], lines[-1]))


async def test_an_agent_that_was_started_first_is_adopted_and_its_shell_gets_nothing(rig, cli):
    cli.seat("pm", "pm", pane=PANE)
    seat, doomed = rig.config["seats"]["pm"], rig.project / "doomed"
    options = [*BRIDGES[cli.name].command.split()[1:], *ASKING.get(cli.name, ())]
    variables = [f"{name}={value}" for name, value in seat["env"].items()]
    command = shlex.join(["env", *variables, *seat.pop("command"), *options])
    provider = PROVIDERS[cli.name](SeatConfig(role="pm", provider=cli.name))
    tmux = Tmux(Runner(rig.env), "tmux", rig.tmux_socket, "unused")
    # The stand-in for agy reads its tools only once.
    follows_server = cli.name != "antigravity"
    doomed.mkdir()
    await install(rig)
    await rig.tmux("new", "-ds", "fleet", "-n", "mine", "-x120", "-y40", "-c", str(rig.project), "/bin/sh")
    pane = await tmux.find(PANE)

    async def at_the_desk(text):
        async def prompt_is(wanted):
            return provider.prompt(await tmux.capture(pane.id)) is wanted

        await until(lambda: prompt_is(Prompt.IDLE))
        await rig.tmux("send-keys", "-t", PANE, "-l", text)
        await until(lambda: prompt_is(Prompt.DRAFT))

        # An Enter that comes hard on the text may be taken for part of it.
        async def submitted():
            await rig.tmux("send-keys", "-t", PANE, "Enter")
            return not await prompt_is(Prompt.DRAFT)

        await until(submitted)

    # Outside a seat, and with no daemon, the bridge does nothing.
    await enter(rig, f"{command}; stty sane; echo left $((6 * 7))")
    await at_the_desk("DO say mine")
    await until(lambda: any(request.tools for request in cli.model.requests))
    assert (our_tools(latest(cli)), list(rig.home.spool.iterdir())) == ([], [])

    await rig.start()
    assert (await rig.command("DO say hello")).text == "hello"
    assert is_instructed(latest(cli))
    if follows_server:
        assert "no cards" in (await rig.command("DO tool openarms_board")).text

    request = await rig.command(f"DO run rm -rf {doomed}")
    assert request.text.startswith(f"pm asks to run:\n\nrm -rf {doomed}")
    assert doomed.exists()
    await rig.tap(request, "Allow")
    await rig.message("result: ", after=request)
    assert not doomed.exists()

    await at_the_desk("/quit")
    await shows(rig, "left 42")
    notice = await rig.message("Nothing is lost", after=rig.forum.say("touch marker.txt"))
    assert "pm is not there" in notice.text
    assert "marker" not in await rig.tmux("capture-pane", "-pJ", "-t", PANE)

    # The message was kept for the agent, which now starts in a pane that is known.
    await enter(rig, command)
    await rig.message("heard: touch marker.txt", after=notice)
    assert "no cards" in (await rig.command("DO tool openarms_board")).text
    assert is_instructed(latest(cli))
    assert not (rig.project / "marker.txt").exists()


async def test_a_launched_seat_takes_no_notice_of_the_bridge(rig, cli):
    cli.seat("pm", "pm")
    await install(rig, cli.name)
    await rig.start()

    assert "no cards" in (await rig.command("DO tool openarms_board")).text
    assert len(our_tools(latest(cli))) == len(registry.for_role(Role.PM))
    request = await rig.command(f"DO run rm -rf {rig.project / 'doomed'}")
    await rig.tap(request, "Allow")
    await rig.message("result: ", after=request)
    await rig.settled()
    # A second report of the request would have been a second question.
    assert len(rig.said()) == 3
