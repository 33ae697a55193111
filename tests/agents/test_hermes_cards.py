"""Hermes at work on cards: its folder, its conversations and its tools."""

import json
from pathlib import Path

from openarms.core.fleet import Role
from openarms.core.instructions import INSTRUCTIONS
from openarms.tools import registry
from tests.agents.hermes import (
    body,
    configure,
    delegate,
    hang,
    hermes_as_worker,
    process_of,
    take,
)
from tests.agents.model import Call
from tests.machine import git, until


def reporting(*calls):
    return [*calls, Call("openarms_report", {"summary": "Did it."}), "Reported."]


async def test_a_worker_stays_in_its_worktree_and_keeps_one_conversation_for_each_card(rig, model):
    def script(request):
        title = body(request).partition("\n")[0].removeprefix("Card: ")
        name = f"{title}-again" if "sent the work back" in request.turn else title
        return reporting(
            Call("write_file", {"path": f"{name}.txt", "content": "by the file tool"}),
            Call("terminal", {"command": f"pwd -P > {name}.where"}),
        )[len(request.results)]

    model.script = script
    rig.commit({"README": "A project\n"})
    # Hermes's own setting for its folder must not draw it into the checkout.
    configure(rig, model, f"terminal: {{cwd: {rig.project}}}")
    pm = hermes_as_worker(rig)
    await delegate(rig, pm, "apple", "pear")
    await take(pm, "“apple”: builder has ended round 1")
    await pm.hook("answer", "I will decide later.")
    await take(pm, "“pear”: builder has ended round 1")
    await pm.granted("openarms_review", card="pear", verdict="accept", reason="Good")
    await pm.granted("openarms_review", card="apple", verdict="rework", reason="Riper")
    await pm.hook("answer", "Decided.")
    await take(pm, "“apple”: builder has ended round 2")

    first, other, rework = (request for request in model.requests if not request.results)
    assert INSTRUCTIONS[Role.WORKER].strip() in first.system
    assert INSTRUCTIONS[Role.WORKER].strip() in rework.system
    assert "Write apple.txt" not in other.conversation
    assert "pwd -P > apple.where" in rework.conversation
    assert "Write pear.txt" not in rework.conversation
    branches = {card["title"]: card["branch"] for card in await rig.cards()}
    changed = {
        title: git(rig.project, "diff", "--name-only", "main", branch).split()
        for title, branch in branches.items()
    }
    assert changed == {
        "apple": ["apple-again.txt", "apple-again.where", "apple.txt", "apple.where"],
        "pear": ["pear.txt", "pear.where"],
    }
    worktree = git(rig.project, "show", f"{branches['apple']}:apple-again.where")
    assert Path(worktree).is_relative_to(rig.home.root.resolve())
    assert git(rig.project, "status", "--porcelain", "--ignored") == ""


async def test_a_worker_asks_proposes_and_is_interrupted_by_feedback(rig, model):
    def script(request):
        if "Make it shorter" in request.turn:
            return reporting()[len(request.results)]
        if "Use blue" in request.turn:
            return hang()
        return [
            Call("openarms_propose_action", {"action": "Deploy it", "reason": "It is late"}),
            Call("openarms_ask", {"question": "Which colour? 색은요?"}),
            "Asked.",
        ][len(request.results)]

    model.script = script
    pm = hermes_as_worker(rig)
    await delegate(rig, pm, "banner")
    assert "> It is late" in await take(pm, "> Deploy it")
    hermes = await process_of(rig, "builder")
    await pm.hook("answer", "Not yet.")
    await take(pm, "> Which colour? 색은요?")
    await pm.hook("answer", "Use blue")
    await until(lambda: "Use blue" in model.requests[-1].turn)
    await rig.shows("In progress", "builder finishes the work")
    lane = rig.forum.topic_named("In progress")
    [card] = rig.from_bot(lane)
    await rig.tap(await rig.answer_to_reply(card, "Make it shorter"), "Send now")
    await take(pm, "builder has ended round 1")

    ours = {name for name in model.requests[0].tools if name.startswith("openarms_")}
    assert ours == {tool.name for tool in registry.for_role(Role.WORKER)}
    assert "Passed to the PM" in model.requests[-1].conversation
    assert "The owner says:\nMake it shorter" in model.requests[-1].turn
    assert await process_of(rig, "builder") == hermes


async def test_the_lists_in_a_delegation_arrive_whole(rig, model):
    files = ["docs/보고서.md", "a, b.txt"]
    steps = [
        Call("openarms_delegate", {"title": "First, of all", "instructions": "x"}),
        Call("openarms_delegate", {"title": "Second", "instructions": "x", "deliverables": "only.md"}),
        Call(
            "openarms_delegate",
            {"title": "Last", "instructions": "x", "deliverables": files, "after": ["First, of all", 2]},
        ),
        "Delegated.",
    ]
    model.script = lambda request: steps[len(request.results)]
    rig.add("builder")
    rig.forum.say("Get to work")
    await rig.start()
    await rig.hears("Delegated.")

    assert [list(json.loads(result)) for result in model.requests[-1].results] == [["result"]] * 3
    second, last = [(await rig.call("card.show", card=title))["card"] for title in ("Second", "Last")]
    assert (second["deliverables"], last["deliverables"], last["after"]) == (["only.md"], files, ["1", "2"])
