"""What the tests on the real Hermes share."""

import asyncio
from pathlib import Path

from tests.machine import until

_CONFIG = """\
# A comment that has to survive.
model: {{provider: custom, base_url: "{url}", default: scripted, context_length: {context_length}}}
approvals: {{mode: manual, timeout: 600}}
auxiliary: {{title_generation: {{enabled: false}}}}
security: {{tirith_enabled: false, allow_lazy_installs: false}}
model_catalog: {{enabled: false}}
"""


def configure(rig, model, *lines, context_length=256000):
    home = Path(rig.env["HOME"], ".hermes")
    home.mkdir(exist_ok=True)
    text = _CONFIG.format(url=model.url, context_length=context_length) + "".join(f"{x}\n" for x in lines)
    (home / "config.yaml").write_text(text)


async def delegate(rig, pm, *titles):
    """Start the daemon, and have a puppet PM make a card of each title."""
    rig.forum.say("Get to work")
    await rig.start()
    await take(pm, "Get to work")
    for title in titles:
        await pm.granted("openarms_delegate", title=title, instructions=f"Write {title}.txt")
    await pm.hook("answer", "Delegated.")


async def take(puppet, words):
    turn = await puppet.next_turn()
    assert words in turn
    await puppet.hook("prompt", turn)
    return turn


def hermes_as_worker(rig):
    """Move Hermes to the seat called builder, and return the puppet that takes its place as the PM."""
    seats = rig.config["seats"]
    seats["builder"] = seats["pm"] | {"role": "worker", "project": "app"}
    return rig.add("pm")


def body(request):
    return request.turn.partition("\n")[2]


def newest(request):
    """The first line of the latest message. Hermes puts unanswered ones before it, and context after it."""
    return request.turn.rpartition("[OpenArms | ")[2].split("\n")[1]


async def hang():
    await asyncio.Event().wait()


async def pane_shows(rig, seat, words):
    async def shown():
        return words in await rig.tmux("capture-pane", "-p", "-t", f"fleet:{seat}")

    await until(shown)


async def process_of(rig, seat):
    return int(await rig.tmux("display-message", "-p", "-t", (await rig.seat(seat))["pane"], "#{pane_pid}"))
