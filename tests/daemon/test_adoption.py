"""A pane that a person started. Only an agent that has said it is ready, and is in front, gets a turn."""

import os
import shlex
import signal
import sys

import pytest

from tests.daemon.steps import FIX, card, delegate, review, work
from tests.machine import git, until

PANE = "mine:agent.0"


@pytest.fixture
async def adopt(rig):
    """Gives a seat a pane with a shell in it. Returns its puppet, and the command that starts that."""
    rig.config["times"] |= {"restart": 0.01, "wait_notice": 0.2}
    await rig.tmux("new-session", "-d", "-s", "mine", "-n", "agent", "-c", str(rig.project), "/bin/sh")

    def adopt(name, mode="manual"):
        puppet, seat = rig.add(name, mode), rig.config["seats"][name]
        seat["pane"] = PANE
        return (
            puppet,
            f"OPENARMS_HOME={rig.home.root} PATH={rig.home.bin}:$PATH {shlex.join(seat.pop('command'))}",
        )

    return adopt


async def enter(rig, line):
    await rig.tmux("send-keys", "-t", PANE, line, "Enter")


async def shows(rig, words):
    async def shown():
        return words in await rig.tmux("capture-pane", "-pJ", "-t", PANE)

    await until(shown)


async def test_an_adopted_worker_works_in_place_one_card_at_a_time(rig, pm, repo, adopt):
    guest, command = adopt("guest")
    await rig.start(ready=False)
    await rig.hears("Start its agent in its tmux pane")
    await enter(rig, command)
    await rig.seat_until("pm", lambda seat: seat["ready"])
    await delegate(pm, "First")
    await delegate(pm, "Second")

    await work(guest, FIX)
    await card(rig, 1, checks="passed", branch=None)
    await card(rig, 2, lane="intake")
    assert "is Done" in (await review(pm, "accept"))[1]
    assert "Card: Second" in await guest.next_turn()
    assert (guest.cwd, len(guest.launches), git(repo, "status", "--short")) == (repo, 1, "?? fixed")


async def test_another_program_gets_no_turn_before_the_agent_or_after_it(rig, adopt):
    pm, command = adopt("pm", "echo")
    # It has the agent's name, as far as tmux can tell.
    impostor = f'{sys.executable} -c \'print(6 * 7, flush=True); open("typed", "w").write(input())\''
    await enter(rig, impostor)
    await shows(rig, "42")
    await rig.start(ready=False)
    rig.forum.say("first")
    await rig.hears("pm is not there")
    await enter(rig, "mine")
    await until(lambda: (rig.project / "typed").read_text() == "mine")

    await enter(rig, f"{command}; stty sane; {impostor.replace('6 * 7', '7 * 7 * 1001')}")
    await rig.hears("re: first")
    os.kill(pm.launches[0]["pid"], signal.SIGKILL)
    await shows(rig, "49049")
    rig.forum.say("second")
    await rig.seat_until("pm", lambda seat: not seat["ready"])
    assert "second" not in await rig.tmux("capture-pane", "-pJ", "-t", PANE)
    await enter(rig, "mine again")
    await until(lambda: (rig.project / "typed").read_text() == "mine again")


async def test_a_shell_that_takes_over_the_agents_process_gets_no_turn(rig, adopt):
    pm, command = adopt("pm", "echo")
    await rig.start(ready=False)
    await rig.hears("pm is not there")
    await enter(rig, f"sh -c {shlex.quote(f'{command}; stty sane; exec bash --norc')}")
    await rig.seat_until("pm", lambda seat: "from a shell around it" in seat["trouble"])
    os.kill(pm.launches[0]["pid"], signal.SIGKILL)
    rig.forum.say("touch marker")

    await rig.seat_until("pm", lambda seat: "has taken the place of the agent" in seat["trouble"])
    assert (pm.turns, (rig.project / "marker").exists()) == ([], False)
