"""Approvals, a CLI's own hook events, /screen, and what it costs to watch busy panes."""

import asyncio
import json
import sys
import time

from tests.bench.timing import REST_SECONDS, arrival, hangul, new_rig, report, sent, timed, words
from tests.bench.turns import share_of_a_core
from tests.machine import run


async def approvals(count):
    async with new_rig() as rig:
        pm = rig.add("pm", project="app")
        rig.set_project(allow=["make *"])
        await rig.start()
        await rig.lanes_open()
        for size, method in ((60, "sendMessage"), (20_000, "sendDocument")):
            asking, deciding = [], []
            for _ in range(count):
                await asyncio.sleep(REST_SECONDS)
                shown, start = sent(rig, "", method), time.perf_counter()
                decision = pm.wants_to_run(words(size))
                asking.append(await shown - start)
                await asyncio.sleep(REST_SECONDS)
                start = time.perf_counter()
                rig.forum.tap(next(m for m in reversed(rig.from_bot()) if m.buttons), "Allow")
                assert await decision
                deciding.append(time.perf_counter() - start)
            report(f"Request to its buttons, {size:,} characters", asking)
            report(f"A tap on Allow to the hook's exit, {size:,} characters", deciding)
        await timed("A command on the allow list, whole hook", count, lambda: pm.wants_to_run("make test"))

        for size in (200, 300_000):
            event = json.dumps({"session_id": "s", "last_assistant_message": hangul(size)}).encode()
            await timed(
                f"openarms-hook event, {size:,} characters",
                count,
                lambda event=event: run("openarms-hook", "event", "claude", "Stop", env=pm.env, stdin=event),
            )

        def screen():
            rig.forum.say("/screen")
            return arrival(rig, "sendPhoto")

        for rows in (1, 45):
            await pm.display("\n".join(hangul(70).replace("\n", "x") for _ in range(rows)))
            await timed(f"/screen, {rows} rows of Korean", count, screen)
        await timed("openarms bridge status, whole process", 5, lambda: rig.cli("bridge", "status"))


async def busy_seats(seconds):
    async with new_rig() as rig:
        puppets = [rig.add(name) for name in ("pm", *(f"worker{number}" for number in range(29)))]
        await rig.start()
        for puppet in puppets:
            await puppet.hook("prompt")
        # Until the looks have reached their longest interval.
        await asyncio.sleep(25)
        if sys.platform == "linux":
            print(f"\nWatching 30 seats in mid-turn: {await share_of_a_core(rig, seconds):.2%} of a core")
