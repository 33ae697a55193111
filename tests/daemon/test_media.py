"""Files that agents send."""

import os
from pathlib import Path

from tests.daemon.steps import card, delegate
from tests.machine import write


def documents(rig, topic=None):
    return [(m.document.name, m.document.content) for m in rig.from_bot(topic) if m.document]


async def test_a_workers_file_arrives_once_and_both_hear_why_another_did_not(rig, pm, builder, repo):
    topic, outside = rig.forum.create_topic("Tables"), rig.folder / "outside.txt"
    outside.write_text("private")
    rig.forum.say("Make a table", topic)
    await rig.start()
    await pm.next_turn()
    await delegate(pm)
    await builder.next_turn()
    builder.write({"결과 표.png": "a picture"})
    markers = f"MEDIA:{builder.cwd}/결과 표.png\nMEDIA: {outside}"
    await builder.granted("openarms_report", summary=f"Made it.\n{markers}")
    await builder.hook("answer", markers)

    assert "may send only files from its own folder" in await rig.hears("outside.txt was not sent", topic)
    assert f"{outside} was not sent to the person: it is outside" in await builder.next_turn()
    await builder.hook("answer", f"Trying again.\nMEDIA:{outside}")
    await pm.hook("answer", "Delegated.")
    assert "MEDIA" not in await pm.next_turn()
    await pm.hook("answer", "Seen.")
    await rig.settled()
    assert documents(rig, topic) == [("결과 표.png", b"a picture")]
    assert sum("was not sent" in text for text in rig.said(topic)) == 1
    assert "Says: Made it.\n" in (await card(rig))["text"]


async def test_only_plain_files_in_its_own_folders_go_out(rig):
    pm = rig.add("pm", cwd=str(rig.folder))
    key = "-----BEGIN OPENSSH PRIVATE KEY-----\n"
    names = [".env", "sub/.git/config", "id_ed25519", "server.PEM", "aws_credentials", "prod.env.bak"]
    write(rig.folder, dict.fromkeys(names, "x") | {"notes.txt": key, "empty.txt": ""})
    os.symlink(rig.folder / ".env", rig.folder / "link.txt")
    os.symlink("/etc/passwd", rig.folder / "away.txt")
    os.mkfifo(rig.folder / "pipe")
    await rig.start()
    media = Path(pm.env["OPENARMS_MEDIA"])
    write(media, {"shot.png": "a screenshot"})
    refused = [
        *names,
        "notes.txt",
        "link.txt",
        "away.txt",
        "pipe",
        "empty.txt",
        "home/config.toml",
        "project",
    ]
    for some in (refused[:7], refused[7:]):
        rig.forum.say("Send them")
        await pm.next_turn()
        await pm.hook("answer", "\n".join(f"MEDIA:{rig.folder}/{name}" for name in some))
        told = ""
        while told.count("was not sent to the person") < len(some):
            told += await pm.next_turn()
            await pm.hook("answer", "Noted.")
    rig.forum.say("And the screenshot")
    await pm.next_turn()
    await pm.hook("answer", f"Here:\n`MEDIA:{media}/shot.png`\n```\nMEDIA:/an/example\n```")
    await rig.settled()

    assert documents(rig) == [("shot.png", b"a screenshot")]
    assert sum("was not sent" in text for text in rig.said()) == len(refused)
    assert rig.said()[-2].split() == ["Here:", "MEDIA:/an/example"]
    assert list(rig.home.outgoing.iterdir()) == []
