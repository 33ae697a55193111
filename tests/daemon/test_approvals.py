"""Requests for permission, from an agent whose hook waits for the decision."""

import pytest

from openarms.sandbox.forum import User
from tests.daemon.steps import delegate, finish
from tests.machine import PATIENCE


async def closed(rig, request, words):
    """Wait until the message has its outcome in place of its buttons."""

    def current():
        return next(m for m in rig.from_bot(request.topic) if m.id == request.id)

    await rig.forum.until(lambda: words in current().text and not current().buttons, PATIENCE)


async def test_only_an_owners_tap_allows_and_it_is_asked_in_the_asking_topic(rig, pm):
    topic = rig.forum.create_topic("Deploy")
    rig.forum.say("Clean up", topic)
    await rig.start()
    await pm.next_turn()
    command = "rm -rf 'build dir' && echo <b>__done__</b> \u202egnp.exe"
    decision = pm.wants_to_run(command)
    request = await rig.message("pm asks to run", topic)

    assert request.text == "pm asks to run:\n\nrm -rf 'build dir' && echo <b>__done__</b> ⟨U+202E⟩gnp.exe"
    assert (list(request.buttons), request.silent) == (["Allow", "Deny"], False)
    assert "you allow or deny what pm asks for: “rm -rf" in (await rig.command("/status")).text
    assert "Only an owner" in await rig.tap(request, "Allow", sender=User(77, "Viewer"))
    await rig.reply(request, "Allow")
    await rig.command("/status")
    assert not decision.done()

    await rig.tap(request, "Allow")
    assert await decision
    await closed(rig, request, "✅ Allowed.")
    assert "expired" in await rig.tap(request, "Deny")


async def test_a_tap_on_an_expired_request_does_not_answer_the_next(rig, pm):
    rig.config["times"]["approval"] = 1
    rig.forum.say("Clean up")
    await rig.start()
    await pm.next_turn()
    first = pm.wants_to_run("rm a")
    old = await rig.message("rm a")
    assert not await first
    await closed(rig, old, "Nobody answered in time")

    rig.config["times"]["approval"] = 600
    await rig.stop()
    await rig.start()
    second = pm.wants_to_run("rm b")
    new = await rig.message("rm b")
    for _ in range(2):
        assert "That request has expired" in await rig.tap(old, "Allow")
    assert "rm b" in (await rig.command("/status")).text
    assert not second.done()
    await rig.tap(new, "Deny")
    assert not await second


async def test_a_request_and_its_decision_outlive_the_daemon(rig, pm):
    rig.forum.say("Clean up")
    await rig.start()
    await pm.next_turn()
    await rig.kill()
    decision = pm.wants_to_run("make clean")
    await rig.start()
    request = await rig.message("make clean")
    await rig.kill()
    rig.forum.tap(request, "Allow")
    await rig.start()

    assert await decision


async def test_allow_for_this_card_covers_that_command_on_that_card(rig, pm, builder):
    await rig.start()
    await delegate(pm, "First")
    await delegate(pm, "Second")
    await builder.next_turn()
    decision = builder.wants_to_run("make test")
    await rig.tap(await rig.message("builder, on “First”, asks to run"), "Allow for this card")
    assert await decision
    assert await builder.wants_to_run("make test")
    decision = builder.wants_to_run("make test install")
    await rig.tap(await rig.message("make test install"), "Deny")
    assert not await decision

    await finish(builder)
    await pm.next_turn()
    await pm.granted("openarms_archive", card=1)
    await builder.next_turn()
    decision = builder.wants_to_run("make test")
    await rig.tap(await rig.message("builder, on “Second”, asks to run"), "Deny")
    assert not await decision
    assert sum("asks to run" in text for text in rig.said()) == 3


async def test_the_projects_list_allows_without_a_message(rig, pm, builder):
    rig.set_project(allow=["git diff *"])
    await rig.start()
    await delegate(pm)
    await builder.next_turn()

    assert await builder.wants_to_run("git diff --stat")
    assert rig.said() == []
    for seat, command in ((builder, "git diff; rm -rf ."), (pm, "git diff HEAD")):
        decision = seat.wants_to_run(command)
        await rig.tap(await rig.message(command), "Deny")
        assert not await decision


@pytest.mark.parametrize("ending", ["/stop", "error", "quarantine"])
async def test_a_request_ends_with_its_turn(rig, pm, builder, ending):
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    decision = builder.wants_to_run("make install")
    request = await rig.message("make install")
    if ending == "error":
        await builder.hook("error", "Interrupted.")
    elif ending == "quarantine":
        await rig.cli("seat", "quarantine", "builder")
    else:
        rig.forum.say("/stop builder")

    assert not await decision
    await closed(rig, request, "make install")
    assert "expired" in await rig.tap(request, "Allow")


async def test_a_command_too_long_for_a_message_is_shown_whole_in_a_file(rig, pm):
    await rig.start()
    command = "echo " + "한" * 9000 + "; rm -rf build"
    decision = pm.wants_to_run(command)
    request = await rig.message("All of it is in this file")

    assert request.document.content == command.encode()
    await rig.tap(request, "Allow")
    assert await decision
    await closed(rig, request, "Allowed")


async def test_a_background_tasks_request_outlives_the_answer(rig, pm):
    rig.forum.say("Start the build")
    await rig.start()
    await pm.next_turn()
    decision = pm.wants_to_run("make")
    request = await rig.message("pm asks to run")
    await pm.hook("answer", "It is running.")
    await rig.hears("It is running.")
    await rig.tap(request, "Allow")

    assert await decision
