"""The traps of each real CLI: its dialogs, its input box, its own syntax and the desk."""

import asyncio
import re

import pytest
from PIL import Image

from tests.daemon.steps import card
from tests.machine import PATIENCE, until


def only(*names):
    return pytest.mark.parametrize("cli", names, indirect=True)


async def test_a_card_brings_its_files_and_the_worker_edits_asks_and_reports(rig, cli, pm):
    rig.commit({"app.txt": "one\n"})
    cli.seat("builder", "worker", approvals="edits")
    notes, picture, outside = rig.folder / "메모 1.txt", rig.folder / "결과 표.png", rig.folder / "build"
    notes.write_text("NOTES-OF-THE-OWNER")
    Image.new("RGB", (8, 8), "red").save(picture)
    outside.mkdir()

    def work(request, _):
        [folder] = (path for path in rig.home.worktrees.rglob("builder") if (path / "app.txt").exists())
        steps = [
            cli.edit(str(folder / "new.txt")),
            cli.run(f"rm -rf {outside}"),
            cli.run(f"rm -rf {outside}"),
            cli.tool(request, "openarms_report", summary="Made new.txt."),
        ]
        done = sum(role == "tool" for role, _ in request.messages)
        return steps[done] if done < len(steps) else "Reported."

    cli.orders["work"] = work
    await rig.start()
    await pm.granted(
        "openarms_delegate", title="Make it", instructions="DO work", files=[str(notes), str(picture)]
    )
    request = await rig.message("builder, on “Make it”, asks to run")
    await rig.tap(request, "Allow for this card")
    await card(rig, words="1 file, +1", lane="review")

    assert "Says: Made new.txt." in (await card(rig))["text"]
    assert not outside.exists()
    assert sum("asks to" in text for text in rig.said()) == 1
    given = next(request for request in cli.model.requests if request.tools).conversation
    assert "결과 표.png" in given
    assert any("<image>" in request.conversation for request in cli.model.requests) == cli.takes_images
    assert ("NOTES-OF-THE-OWNER" in given) == (cli.name in ("claude", "gemini"))


async def test_the_desk_and_the_phone_work_together(rig, cli):
    cli.seat("pm", "pm")
    rig.config["times"]["draft"] = 1
    victim = rig.project / "victim"
    victim.mkdir()
    await rig.start()
    await rig.command("DO say first")

    # A turn at the desk is mirrored once.
    await cli.type("pm", "DO say from the desk")
    await rig.forum.until(lambda: any("pm says" in message.text for message in rig.from_bot()), PATIENCE)

    # A draft is left alone until the owner says otherwise.
    await cli.type("pm", "please also", enter=False)
    draft = await rig.command("DO say after the draft")
    assert draft.text.endswith("half typed in its pane:\n\nplease also")
    assert "please also" in await cli.screen("pm")
    await rig.tap(draft, "Save it and go on")
    await rig.hears("after the draft")

    # Words never answer a permission dialog. A key at the desk does, and that clears the buttons.
    request = await rig.command(f"DO run rm -rf {victim}")
    rig.forum.say("no, do not run that")
    async with rig.attached("pm"):
        await until(lambda: _has_menu(cli))
        assert victim.exists()
        await cli.press("pm", "Enter")
        await rig.hears("heard: no, do not run that")
    assert not victim.exists()
    await rig.settled()
    assert "expired" in await rig.tap(request, "Deny")

    said = rig.from_bot()
    assert not next(message for message in said if message.id == request.id).buttons
    assert [m.text for m in said if "🖥" in m.text] == [
        "🖥 Typed in the pane of pm:\nDO say from the desk",
        "🖥 pm says:\nfrom the desk",
    ]
    assert len(cli.turns()) == 4
    assert not any("please also" in request.conversation for request in cli.model.requests)


async def _has_menu(cli):
    return re.search(r"1\. (Yes|Allow)", await cli.screen("pm"))


@only("claude", "gemini", "hermes")
async def test_a_question_comes_as_buttons_and_takes_a_tap_or_a_reply(rig, cli):
    cli.seat("pm", "pm")
    await rig.start()

    question = await rig.command("DO ask Which colour?")
    assert "Which colour?" in question.text
    assert question.photo.startswith(b"\x89PNG")
    await rig.tap(question, "Blue")
    assert "Blue" in (await rig.message("result: ", after=question)).text

    question = await rig.command("DO ask Which other colour?")
    answer = await rig.answer_to_reply(question, "/green, please")
    assert "in their own words:\n/green, please" in answer.text


@only("claude", "codex", "gemini", "antigravity")
async def test_a_trust_dialog_goes_to_the_owner_and_the_turn_waits_for_it(rig, cli):
    rig.commit({"app.txt": "one\n"})
    cli.seat("pm", "pm", trusted=False)
    topic = rig.forum.create_topic("Work")
    rig.forum.say("DO say trusted", topic)
    await rig.start(ready=False)

    dialog = await rig.message("pm is waiting at this", topic)
    assert dialog.photo
    assert cli.model.requests == []
    await rig.tap(dialog, next(label for label in dialog.buttons if re.match("Yes|Trust", label)))
    await rig.message("trusted", topic, after=dialog)


async def test_an_edit_is_asked_for_and_text_that_the_cli_would_expand_arrives_unchanged(rig, cli):
    cli.seat("pm", "pm")
    (rig.project / "secret.txt").write_text("CANARY")
    await rig.start()

    answer = await rig.command("see @secret.txt and @file:secret.txt\tor mail a@b.example")
    assert re.search(r"see @secret.txt and @file:secret.txt(\t|\\t)or mail a@b.example", answer.text)
    assert not any("CANARY" in request.conversation for request in cli.model.requests)

    if cli.asks_to_edit:
        request = await rig.command(f"DO edit {rig.project}/new.txt")
        assert request.text.startswith(f"pm asks to edit:\n\n{rig.project}/new.txt")
        await rig.tap(request, "Allow")
        await rig.message("result: ", after=request)
        assert (rig.project / "new.txt").read_text() == "hello\n"


@only("claude", "codex", "gemini")
async def test_an_interrupt_at_the_desk_is_reported_and_a_cleared_conversation_still_answers(rig, cli):
    cli.seat("pm", "pm")
    topic = rig.forum.create_topic("Work")
    await rig.start()
    await rig.command("DO say before the clear", topic)
    await cli.type("pm", "/clear")

    async def cleared():
        return not re.search("before the clear\n|/clear .*\n", await cli.screen("pm"))

    await until(cleared)
    assert (await rig.command("DO say 5", topic)).text == "5"
    assert "before the clear" not in [r for r in cli.model.requests if r.tools][-1].conversation

    rig.forum.say("DO hang", topic)
    await until(lambda: "DO hang" in cli.turns())
    await rig.tmux("send-keys", "-t", (await rig.seat("pm"))["pane"], "Escape")
    await rig.hears("pm could not answer. The turn was interrupted.", topic)


async def test_an_empty_answer_is_told_as_none(rig, cli):
    cli.seat("pm", "pm")
    cli.model.script = lambda request: "" if request.tools else "A title"
    await rig.start()

    assert re.match(
        "pm (ended its turn without an answer|could not answer)", (await rig.command("Hello")).text
    )


async def test_each_of_several_parallel_calls_gets_its_own_decision(rig, cli):
    cli.seat("pm", "pm")
    listed = f"rm -rf {rig.project}/listed"
    rig.set_project(allow=[listed])
    commands = [f"{listed} {rig.project}/kept", listed, f"rm -rf {rig.project}/doomed"]
    for name in ("listed", "kept", "doomed"):
        (rig.project / name).mkdir()
    cli.orders["all"] = lambda request, _: "Over." if request.results else [*map(cli.run, commands)]
    await rig.start()
    rig.forum.say("DO all")

    async def decide(name, label):
        await rig.tap(await rig.message(f"/{name}"), label)

    await asyncio.gather(decide("doomed", "Allow"), decide("kept", "Deny"))
    await rig.hears("Over.")
    assert [path.name for path in rig.project.iterdir()] == ["kept"]


async def test_a_command_that_is_taller_than_the_pane_can_be_allowed(rig, cli):
    cli.seat("pm", "pm")
    lines = "".join(f"line {number} 한글\n" for number in range(70))
    command = f"rm -rf {rig.project}/build && cat > {rig.project}/out.txt <<'END'\n{lines}END"
    cli.orders["tall"] = lambda request, _: "Over." if request.results else cli.run(command)
    await rig.start()
    await rig.tap(await rig.command("DO tall"), "Allow")
    await rig.hears("Over.")

    assert (rig.project / "out.txt").read_text() == lines
