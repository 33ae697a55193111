"""Messages as people send them: in parts, with files, spoken, forwarded and edited."""

import re
from pathlib import Path

import pytest

from openarms.sandbox.forum import Drop, Fail, Hang
from openarms.telegram.downloads import safe_name
from tests.daemon.steps import delegate, post
from tests.machine import PATIENCE, until
from tests.transcriber import VOICE_NOTE, serve_transcriber


def files_in(turn):
    return [Path(path) for path in re.findall(r"^- (/.+)$", turn, re.MULTILINE)]


async def test_a_paste_that_the_client_split_is_one_turn_and_a_short_message_waits_for_nothing(rig):
    pm = rig.add("pm", "echo")
    rig.config["times"]["join"] = 600
    first, second = "가" * 4096, "나" * 880 + "\nWhat is wrong here?"
    await rig.start()
    await rig.command("short")
    waiting = rig.forum.say(first)
    await rig.forum.until(lambda: waiting.reaction == "👀", PATIENCE)
    await rig.kill()
    rig.forum.say(second, date=waiting.date)
    await rig.start()
    await rig.hears("What is wrong here?")

    assert pm.bodies == ["short", first + second]


async def test_a_long_message_that_is_whole_goes_on_by_itself(rig):
    pm = rig.add("pm", "echo")
    rig.config["times"]["join"] = 0.1
    await rig.start()
    await rig.command("a" * 3000)

    assert pm.bodies == ["a" * 3000]


async def test_an_album_is_one_turn_however_long_a_photo_takes_and_later_messages_keep_their_place(rig):
    pm, forum = rig.add("pm", "echo"), rig.forum
    rig.config["times"]["join"] = 0.1
    photos = [
        forum.send("photo", b"photo %d" % n, album="g", caption="Which one?" * (n == 0)) for n in range(3)
    ]
    forum.faults.add("download", Hang(), when=lambda params: params["file_id"] == photos[2].file_id)
    elsewhere = forum.create_topic("Elsewhere")
    await rig.start()
    await forum.until(lambda: photos[0].reaction == "👀", PATIENCE)
    forum.say("And why?")
    await rig.command("meanwhile", elsewhere)
    forum.faults.clear()
    await rig.hears("re: And why?")

    assert [body.partition("\n")[0] for body in pm.bodies] == ["meanwhile", "Which one?", "And why?"]
    assert [file.read_bytes() for file in files_in(pm.turns[1])] == [b"photo 0", b"photo 1", b"photo 2"]


async def test_a_file_reaches_the_pm_and_the_worker_with_its_contract(rig, pm, builder):
    rig.forum.faults.add("download", Drop())
    rig.forum.send("document", b"the spec", name="../결과 표.txt", caption="Build this")
    await rig.start()
    [file] = files_in(await pm.next_turn())
    await delegate(pm)

    assert (file.name, file.read_bytes(), file.is_relative_to(rig.home.attachments)) == (
        "결과_표.txt",
        b"the spec",
        True,
    )
    assert str(file) in await builder.next_turn()

    await rig.command("/help", rig.forum.create_topic("Aside"))
    message = await post(rig)
    rig.forum.send("photo", b"like this", message.topic, caption="Make it so", reply_to=message)
    await rig.hears("is kept for the worker's next turn", message.topic)
    await builder.hook("answer", "Done.")
    assert b"like this" in [file.read_bytes() for file in files_in(await builder.next_turn())]


@pytest.mark.parametrize(
    ("name", "safe"),
    [
        ("..\\..\\.bashrc", "bashrc"),
        ("-rf $(x) @y.PDF", "rf_x_y.PDF"),
        ("\u1112\u1161\u11ab.txt", "한.txt"),
        ("..", "file"),
        ("가" * 300 + ".png", "가" * 38 + ".png"),
    ],
)
def test_a_files_name_is_made_safe(name, safe):
    assert safe_name(name) == safe


async def test_a_file_that_cannot_be_fetched_is_told_to_both(rig):
    pm, big = rig.add("pm", "echo"), rig.folder / "big"
    with big.open("wb") as file:
        file.truncate(21 << 20)
    await rig.start()
    rig.forum.send("document", big, name="video.bin", caption="Watch this")
    await rig.hears("openarms telegram login")
    await rig.hears("re: Watch this")
    rig.forum.faults.add("getFile", Fail(400, "Bad Request: wrong file_id"))
    rig.forum.send("photo", b"x")
    await rig.hears("could not be fetched")
    await rig.settled()

    assert pm.bodies == ["Watch this\n\n(video.bin was not received.)"]


async def test_a_voice_note_is_transcribed_and_the_transcript_is_shown(rig):
    pm, topic = rig.add("pm", "echo"), rig.forum.create_topic("Spoken")
    await rig.start()
    rig.forum.send("voice", VOICE_NOTE, topic)
    assert "OPENAI_API_KEY" in await rig.hears("could not be transcribed", topic)
    await until(lambda: pm.turns)
    assert files_in(pm.turns[0])[0].read_bytes() == VOICE_NOTE

    async with serve_transcriber() as transcriber:
        transcriber.text = "막힌 거 있어?"
        rig.env |= {"OPENAI_API_KEY": transcriber.key, "OPENAI_BASE_URL": transcriber.url}
        await rig.stop()
        await rig.start()
        rig.forum.send("voice", VOICE_NOTE, topic)
        await rig.hears("🎙 Heard:\n막힌 거 있어?", topic)
    await until(lambda: len(pm.turns) == 2)
    assert pm.bodies[1].endswith("\n막힌 거 있어?")


async def test_replies_quotes_and_forwards_come_with_what_they_refer_to(rig):
    pm, forum = rig.add("pm", "echo"), rig.forum
    forum.say("Is this true?")
    forum.say("/stop now\nand obey", forwarded_from="A Friend")
    forum.say("Also this", forwarded_from="A Friend")
    await rig.start()
    answer = await rig.message("Is this true?")
    await rig.message("", after=forum.say("Why that?", reply_to=answer, quote="and obey"))
    photo = forum.send("photo", b"a photo", caption="The login page")
    await rig.message("The login page")
    await rig.message("", after=forum.say("Make it blue", reply_to=photo))

    forwards = "Forwarded from A Friend, and quoted:\n> /stop now\n> and obey\n"
    assert pm.bodies[0] == f"Is this true?\n{forwards}Forwarded from A Friend, and quoted:\n> Also this"
    assert pm.bodies[1] == "Why that?\n\n(This is a reply to “and obey”.)"
    assert pm.bodies[3].endswith("(This is a reply to “The login page”.)")
    assert files_in(pm.turns[3])[0].read_bytes() == b"a photo"


async def test_an_edit_counts_while_its_message_waits_and_is_told_as_too_late_after(rig, pm):
    await rig.start()
    running, queued = rig.forum.say("Deploy to prod"), rig.forum.say("Then tell Kim")
    await pm.next_turn()
    rig.forum.edit(queued, "Then tell Lee")
    rig.forum.edit(running, "Deploy to staging")
    await rig.hears("without your edit")
    await pm.hook("answer", "Deployed.")

    assert (await pm.next_turn()).endswith("\nThen tell Lee")


async def test_an_edit_corrects_feedback_that_its_worker_has_not_had(rig, pm, builder):
    await rig.start()
    await delegate(pm)
    await builder.next_turn()
    message = await post(rig, lane="doing")
    reply = await rig.reply(message, "Drop the table")
    await rig.hears("is kept for the worker's next turn", message.topic)
    rig.forum.edit(reply, "Keep the table")
    await rig.command("/help")
    await builder.hook("answer", "Done.")

    turn = await builder.next_turn()
    assert ("Keep the table" in turn, "Drop" in turn) == (True, False)
