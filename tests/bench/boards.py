"""Commands and listings on a small board and a large one, whose cards are copies of cards really worked."""

import time
from dataclasses import replace

from openarms.core.card import Stage
from openarms.core.fleet import Fleet, Place
from openarms.core.model import Counter, Lane, Session, TimerKind
from openarms.core.step import Step
from openarms.store.batch import Batch
from openarms.store.database import open_store
from tests.bench.timing import arrival, new_rig, sent, timed, tools_of, words
from tests.daemon import steps

# Open cards, finished cards, and the lane of those. Done is the worse case: its cards are in memory.
SIZES = ((10, 10, Lane.DONE), (200, 10_000, Lane.ARCHIVE), (200, 10_000, Lane.DONE))


async def work_two_cards(rig, pm, builder):
    """The first is merged, and the second waits for its tap."""
    rig.commit({"README": ""})
    rig.check(tests="echo 3 passed")
    await rig.start()
    for number in (1, 2):
        await pm.granted("openarms_delegate", title=f"Card {number}", instructions=words(1000))
        await steps.work(builder, {f"{number}.txt": words(1000)}, words(200))
        await steps.card(rig, number, checks="passed")
        await pm.granted("openarms_review", card=number, verdict="accept", reason=words(100))
    await steps.merge(rig)
    await steps.post(rig, 1, lane="done")
    await steps.post(rig, 2, "whether to merge")
    await rig.settled()
    await rig.stop()


async def copy_cards(rig, open_count, finished_count, lane):
    async with open_store(rig.home.database) as store:
        step = Step(await store.load_state(Fleet({}, {}, Place(0))), time.time(), "")
        done, waiting = step.cards["1"], step.cards["2"]
        if lane is Lane.ARCHIVE:
            done = replace(done, stage=Stage.ARCHIVED, post=replace(done.post, lane=lane))
        for number, card in enumerate([done] * (finished_count - 1) + [waiting] * (open_count - 1), 3):
            id, title = str(number), f"Card {number}"
            buttons = tuple(replace(button, card=id) for button in card.post.buttons)
            text = card.post.text.replace(card.title, title, 1)
            post = replace(card.post, message=10**6 + number, text=text, buttons=buttons)
            copy = step.cards.put(replace(card, id=id, title=title, post=post, mentions=()))
            step.sessions.put(Session(copy.session_id, closed=not copy.live))
            if card.stage is Stage.DONE:
                step.start_timer(TimerKind.ARCHIVE, id, 86400)
        step.counters.put(Counter("card", open_count + finished_count))
        batch = Batch()
        batch.add(step, None)
        await store.write(batch)


async def measure(open_count, finished_count, lane):
    """Returns the p50 of /status and that of `openarms board`."""
    size = f"{open_count} open, {finished_count:,} {lane}"
    async with new_rig() as rig:
        pm, builder = rig.add("pm", "echo"), rig.add("builder")
        await work_two_cards(rig, pm, builder)
        await copy_cards(rig, open_count, finished_count, lane)

        async def restart():
            await rig.kill()
            await rig.spawn()
            return await arrival(rig, "getUpdates")

        def say(text, answer):
            answered = sent(rig, answer)
            rig.forum.say(text)
            return answered

        async def cli(*arguments):
            assert (await rig.cli(*arguments)).returncode == 0

        await timed(f"Restart to first poll, {size}", 3, restart)
        await rig.settled()
        assert len((await rig.call("status.show"))["items"]) == open_count
        status = await timed(f"/status, {size}", 50, lambda: say("/status", "Waiting for you"))
        await timed(f"/board, {size}", 50, lambda: say("/board", "Intake"))
        await timed(f"/why, {size}", 50, lambda: say("/why card 1", "Card 1"))
        await timed(f"Round trip, {size}", 50, lambda: say(words(40), "re: "))
        board = await timed(f"openarms board, {size}", 10, lambda: cli("board"))
        await timed(f"openarms board --json, {size}", 10, lambda: cli("board", "--json"))
        await timed(f"openarms status, {size}", 10, lambda: cli("status"))
        await timed(f"openarms card show, {size}", 10, lambda: cli("card", "show", "Card 3"))
        async with tools_of(pm) as call:
            await timed(f"openarms_board over MCP, {size}", 50, lambda: call("openarms_board"))
            await timed(
                f"openarms_delegate over MCP, {size}",
                20,
                lambda: call("openarms_delegate", title=words(20), instructions=words(500)),
            )
        return status, board
