"""The thread tools, as a bot alone and with the owner's account."""

import hashlib
import re
from pathlib import Path

import pytest
from telegram import Bot

from openarms.sandbox.forum import Drop, User
from tests.daemon.steps import delegate, finish
from tests.machine import PATIENCE, until
from tests.mtproto import serve_mtproto
from tests.rig import LANES


@pytest.fixture
async def account(rig):
    async with serve_mtproto(rig.forum) as server:
        rig.home.create()
        server.log_in(rig.home)
        yield server


async def listing(agent, **arguments):
    """Numbers by title, and the last line."""
    *rows, summary = (await agent.granted("openarms_thread_list", **arguments)).split("\n")
    found = (re.fullmatch(r"(\d+)\. (.*)", row) for row in rows)
    return {row[2]: int(row[1]) for row in found}, summary


def titles(rig):
    return sorted(topic.name for topic in rig.forum.topics.values())


async def test_160_topics_are_listed_and_cleaned_in_batches_through_a_flood_wait(rig, pm, account):
    for number in range(160):
        rig.forum.create_topic(f"Ghost {number}")
    await rig.start()
    await rig.lanes_open()
    pages = [await listing(pm, page=page) for page in range(1, 5)]
    numbers = {title: number for page, _ in pages for title, number in page.items()}
    assert (len(numbers), pages[0][1]) == (165, "50 of 165 topics. Page 2 has more.")
    assert "confirm_permanent" in await pm.refused(
        "openarms_thread_delete_batch", topics=[numbers["Ghost 0"]]
    )

    account.flood(1, "DeleteTopicHistoryRequest")
    for left in (120, 80, 40, 0):
        report = await pm.granted(
            "openarms_thread_delete_batch", topics=[*numbers.values()], confirm_permanent=True
        )
        assert "Deleted (40): " in report
        assert "since it is a lane of the board (5)" in report
        assert (f"call again for it ({left})" in report) == bool(left)
    assert titles(rig) == sorted(LANES)
    assert account.requests.count("CreateForumTopicRequest") == 5
    assert not any("ForumTopic" in call.method for call in rig.forum.calls)


async def test_peoples_messages_are_deleted_only_on_a_tap_and_come_back_with_their_topic(rig, pm, account):
    topic = rig.forum.create_topic("Old plans")
    for number in range(130):
        rig.forum.say(f"Plan {number}", topic, sender=User(77, "Guest"))
    await rig.start()
    number = (await listing(pm))[0]["Old plans"]
    read = await pm.granted("openarms_thread_read", topic=number, limit=120)
    assert re.findall(r"Guest: Plan (\d+)", read) == [str(n) for n in range(10, 130)]

    async def ask_to_delete():
        last = rig.forum.say("/help")
        assert "until the owner taps" in await pm.granted(
            "openarms_thread_delete", topic=number, confirm_permanent=True
        )
        return await rig.message("• Old plans", after=last)

    kept = await ask_to_delete()
    await rig.tap(kept, "Keep them")
    assert "no longer applies" in await rig.tap(kept, "Delete them")
    question = await ask_to_delete()
    assert "Old plans" in titles(rig)
    await rig.tap(question, "Delete them")
    await rig.hears("Topics deleted: 1")
    assert "Old plans" not in titles(rig)
    assert (await listing(pm, show="Deleted"))[0] == {"Old plans (deleted)": number}

    assert (
        await pm.granted("openarms_thread_restore", topic=number)
        == f"Rebuilt, with its history (1): {number}. Old plans"
    )
    history = await rig.message("has been rebuilt", rig.forum.topic_named("Old plans"))
    assert history.document.content.count(b"Guest: Plan") == 130
    await ask_to_delete()


async def test_with_no_login_the_registry_serves_and_says_what_it_lacks(rig, pm, builder):
    unseen = rig.forum.create_topic("Unseen")
    async with Bot(rig.forum.token, f"{rig.env['OPENARMS_TELEGRAM_API_URL']}/bot") as bot:
        await bot.delete_webhook(drop_pending_updates=True)
    await rig.start()
    await rig.lanes_open()
    talk, busy = rig.forum.create_topic("Talk"), rig.forum.create_topic("Busy")
    rig.forum.say("Hello", talk)
    await pm.next_turn()
    await pm.hook("answer", "Hello to you.")
    rig.forum.say("Build it", busy)
    await pm.next_turn()
    await delegate(pm)
    await pm.hook("answer", "Delegated.")
    rig.forum.faults.add("createForumTopic", Drop(after_effect=True))
    assert await pm.granted("openarms_thread_create", title="Scratch") == "Made (1): 1. Scratch"
    numbers, summary = await listing(pm)
    assert ("Unseen" in numbers, "telegram login" in summary, titles(rig).count("Scratch")) == (
        False,
        True,
        1,
    )
    assert re.search(
        "You: Hello\n.*OpenArms: Hello to you.",
        await pm.granted("openarms_thread_read", topic=numbers["Talk"]),
    )

    await pm.granted("openarms_thread_rename", topic=numbers["Talk"], title="대화")
    await pm.granted("openarms_thread_archive_batch", topics=numbers["Talk"])
    assert (rig.forum.topics[talk].name, rig.forum.topics[talk].closed) == ("대화", True)
    await pm.granted("openarms_thread_restore", topic=numbers["Talk"])
    assert not rig.forum.topics[talk].closed

    report = await pm.granted(
        "openarms_thread_delete_batch", topics=[*numbers.values(), 999], confirm_permanent=True
    )
    assert "Deleted (1): 1. Scratch" in report
    assert f"open work: a message, a card or a schedule (1): {numbers['Busy']}. Busy" in report
    assert f"people have written there (1): {numbers['Talk']}. 대화" in report
    assert {unseen, talk, busy} <= rig.forum.topics.keys()


async def test_a_worker_has_only_its_own_topics_and_a_strangers_message_protects_one(rig, pm, builder):
    rig.forum.create_topic("Not its own")
    bound = rig.forum.create_topic("Bound")
    await rig.start()
    await rig.command("/seat builder", bound)
    await builder.granted("openarms_thread_create", title="Notes")
    own, everything = (await listing(builder))[0], (await listing(pm))[0]

    assert set(own) == {"Notes", "Bound (served by builder)"}
    await builder.refused("openarms_thread_read", topic=everything["Not its own"])
    assert "no topic of yours" in await builder.granted(
        "openarms_thread_rename", topic=everything["Not its own"], title="x"
    )
    rig.forum.say("Mine too", rig.forum.topic_named("Notes"), sender=User(77, "Guest"))
    await rig.settled()
    assert "owner taps" in await builder.granted(
        "openarms_thread_delete", topic=own["Notes"], confirm_permanent=True
    )


async def test_a_private_chats_topics_are_known_only_to_those_who_ask_there(rig, pm, account):
    rig.forum.private_topics = True
    chat = rig.forum.private()
    topic = chat.create_topic("Diary")
    await rig.start()
    chat.say("Make me a topic", topic)
    await pm.next_turn()
    await pm.granted("openarms_thread_create", title="Ideas")

    assert chat.topic_named("Ideas")
    assert {"Diary (private chat)", "Ideas (private chat)"} <= (await listing(pm))[0].keys()
    await pm.hook("answer", "Made.")
    await rig.settled()
    assert not any("private" in title for title in (await listing(pm))[0])


async def test_a_deleted_lane_is_rebuilt_with_its_cards_and_a_renamed_one_is_kept(
    rig, pm, builder, tester, repo
):
    await rig.start()
    await rig.lanes_open()
    for worker, title in ((builder, "First"), (tester, "Second")):
        await delegate(pm, title, seat=worker.name)
        await worker.next_turn()
    await finish(builder)
    await rig.message("First", rig.forum.topic_named("Review"))
    rig.forum.rename_topic(rig.forum.topic_named("In progress"), "Doing")
    rig.forum.delete_topic(rig.forum.topic_named("Review"))
    await finish(tester)

    await rig.forum.until(lambda: len(rig.lanes().get("Review", ())) == 2, PATIENCE)
    assert titles(rig) == ["Archive", "Doing", "Done", "Intake", "Review"]
    await rig.command("/help")
    posted = [
        event["payload"]["post"] for event in await rig.events("card:2") if event["event"] == "CardPosted"
    ]
    assert posted[-1]["place"]["thread"] == rig.forum.topic_named("Review")


def digest(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


async def test_a_60_mib_file_goes_each_way_without_being_held_in_memory(rig, account):
    pm, big = rig.add("pm", project="app"), rig.project / "큰 파일.bin"
    with big.open("wb") as file:
        file.writelines(bytes([number]) * (1 << 20) for number in range(60))
    topic = rig.forum.create_topic("Files")
    await rig.start()
    await rig.lanes_open()
    status = Path(f"/proc/{rig.daemon.pid}/status")

    def peak():
        return int(re.search(r"VmHWM:\s+(\d+)", status.read_text())[1]) >> 10 if status.exists() else 0

    before = peak()
    rig.forum.send("document", big, topic, name=big.name, caption="Send it back")
    assert digest(Path((await pm.next_turn()).rpartition("\n- ")[2])) == digest(big)
    await pm.hook("answer", f"MEDIA:{big}")
    sent = await until(lambda: [m for m in rig.forum.messages(topic) if m.document][1:])
    await rig.settled()

    assert [(m.document.name, digest(m.document.path)) for m in sent] == [(big.name, digest(big))]
    assert (len(pm.turns), peak() - before < 30) == (1, True)


async def test_a_skipped_message_protects_a_topic_and_a_rebuilt_one_is_not_listed_twice(rig, pm):
    await rig.start()
    await pm.granted("openarms_thread_create", title="Notes")
    await rig.stop()
    rig.forum.say("Keep this", rig.forum.topic_named("Notes"))
    await rig.start("--skip-backlog")
    await rig.settled()
    assert "owner taps" in await pm.granted("openarms_thread_delete", topic=1, confirm_permanent=True)

    await rig.tap(await rig.message("• Notes"), "Delete them")
    await rig.hears("Topics deleted")
    await pm.granted("openarms_thread_restore", topic=1)
    assert ((await listing(pm, show="deleted"))[0], (await listing(pm))[0]["Notes"]) == ({}, 1)
