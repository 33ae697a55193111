"""A busy board inside Telegram's limit, and files, answers and topics through the daemon."""

import asyncio
import itertools
import re
import time

from openarms.sandbox.forum import Forum
from tests.bench.timing import arrival, chance, hangul, new_rig, report, sent, timed, tools_of, words
from tests.machine import until
from tests.mtproto import serve_mtproto

CARDS, WORKERS, SECONDS = 30, 10, 300


async def busy_board(merge):
    """Returns the p95 of the person's answers in ms, the 429s, and the seconds that the board lagged."""
    async with new_rig(Forum()) as rig:
        rig.env["OPENARMS_TELEGRAM_WRITES_PER_MINUTE"] = "20"
        rig.commit({"README": "A project\n"})
        rig.check(tests="true")
        rig.set_project(merge=merge)
        pm, workers = rig.add("pm", "judge"), [rig.add(f"worker{number}") for number in range(WORKERS)]
        topic, seconds, names = rig.forum.create_topic("Questions"), [], itertools.count()
        await rig.start()
        await rig.lanes_open()
        began = time.monotonic()

        async def work(worker, first):
            # Cards end at random moments, about one every ten seconds over all workers.
            for round in range(CARDS // WORKERS):
                await until(lambda round=round: len(worker.turns) > round, SECONDS)
                ends = began + first + round * 100 + chance.uniform(-8, 0)
                await asyncio.sleep(ends - time.monotonic())
                worker.write({f"file{next(names)}": words(200)})
                await worker.hook("answer", words(120))

        async def ask(number):
            await asyncio.sleep(number * 10)
            answered = arrival(rig, "sendMessage", lambda params: f"question {number}?" in params["text"])
            start = time.perf_counter()
            rig.forum.say(f"question {number}?", topic)
            seconds.append(await answered - start)

        async def tap_merge():
            tapped = set()
            while True:
                for message in rig.from_bot():
                    if "Merge" in message.buttons and message.id not in tapped:
                        tapped.add(message.id)
                        rig.forum.tap(message, "Merge")
                await asyncio.sleep(1)

        async def all_done():
            await asyncio.sleep(0.5)
            return [card["lane"] for card in await rig.cards()] == ["done"] * CARDS

        async def is_right():
            await asyncio.sleep(0.5)
            return {lane: sorted(texts) for lane, texts in rig.lanes().items()} == {"Done": due}

        async with tools_of(pm) as call:
            for number in range(CARDS):
                await call("openarms_delegate", title=f"Card {number} {words(20)}", instructions=words(200))
        tapping = asyncio.create_task(tap_merge())
        working = (work(worker, 10 * (number + 1)) for number, worker in enumerate(workers))
        await asyncio.gather(*working, *map(ask, range(SECONDS // 10)))
        await until(all_done, 2 * SECONDS)
        changed, due = time.monotonic(), sorted(card["text"] for card in await rig.cards())
        await until(is_right, 2 * SECONDS)
        tapping.cancel()
        lag, floods = time.monotonic() - changed, sum(call.status == 429 for call in rig.forum.calls)
        report(f"A question beside 30 cards, 20 writes a minute, merge = {merge}", seconds)
        print(
            f"  Last card done at {changed - began:.0f} s, board right {lag:.0f} s later, {floods} times 429"
        )
        return sorted(seconds)[-2] * 1000, floods, lag


async def traffic(count):
    async with new_rig() as rig, serve_mtproto(rig.forum) as account:
        pm = rig.add("pm", "echo", project="app")
        await rig.start()
        await rig.lanes_open()

        def exchange(text, method="sendMessage"):
            rig.forum.say(text)
            return sent(rig, "", method)

        markdown = "**Bold** and `code`, [a link](https://example.org)\n- one\n- two\n```\nx = 1\n```\n"
        await timed("Round trip, 1,900 characters of Markdown", count, lambda: exchange(markdown * 23))
        for size in (50_000, 15_000_000):
            content, file = chance.randbytes(size), rig.project / f"file{size}"
            file.write_bytes(content)

            def send(content=content):
                rig.forum.send("document", content, name="a.bin")
                return sent(rig, "re: ")

            await timed(f"A file of {size:,} bytes to the PM, and its answer", 10, send)
            await timed(
                f"A file of {size:,} bytes from the PM",
                10,
                lambda file=file: exchange(f"Here\nMEDIA:{file}", "sendDocument"),
            )
        account.log_in(rig.home)
        async with tools_of(pm) as call:
            for total in (16, 160, 1600):
                while len(rig.forum.topics) < total:
                    rig.forum.create_topic(re.sub(r"\s", " ", hangul(20)))
                await rig.settled()
                await timed(
                    f"openarms_thread_list, {total:,} topics", 10, lambda: call("openarms_thread_list")
                )
            batches = (list(range(start, start + 40)) for start in range(100, 1600, 40))
            await timed(
                "openarms_thread_delete_batch, 40 topics",
                5,
                lambda: call("openarms_thread_delete_batch", topics=next(batches), confirm_permanent=True),
            )
