"""Round trips, a restart, and the cost of doing nothing."""

import asyncio
import os
import sys
import time
from pathlib import Path

from tests.bench.timing import arrival, hangul, new_rig, report, timed, words
from tests.machine import until


async def round_trips(rig, count, suffix=""):
    def exchange(*texts):
        for text in texts:
            rig.forum.say(text)
        return arrival(rig, "sendMessage", lambda params: params["text"].endswith(texts[-1]))

    p50 = await timed(f"Round trip, 40 characters{suffix}", count, lambda: exchange(words(40)))
    if not suffix:
        await timed("Round trip, 1,900 Korean characters", count, lambda: exchange(hangul(1900)))
        await timed(
            "Round trip, 4,000 Korean characters, which may have a sequel", 5, lambda: exchange(hangul(4000))
        )
        await timed("Burst of 20, to the last answer", 5, lambda: exchange(*(words(40) for _ in range(20))))
    return p50


async def conversation(count):
    async with new_rig() as rig:
        rig.add("pm", "echo")
        await rig.start()
        await rig.lanes_open()
        return await round_trips(rig, count)


def cpu_seconds(pid):
    """With the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


async def share_of_a_core(rig, seconds):
    processes = [rig.daemon.pid, await rig.tmux("display-message", "-p", "#{pid}")]
    before = sum(map(cpu_seconds, processes))
    await asyncio.sleep(seconds)
    return (sum(map(cpu_seconds, processes)) - before) / seconds


async def thirty_seats(count, idle_seconds):
    async with new_rig() as rig:
        rig.add("pm", "echo")
        for number in range(29):
            rig.add(f"worker{number}")
        await rig.start()
        await rig.lanes_open()
        await round_trips(rig, count, ", 30 seats")

        async def restart():
            await rig.spawn()
            return await arrival(rig, "getUpdates")

        seconds = []
        for _ in range(5):
            await rig.kill()
            start = time.perf_counter()
            seconds.append(await restart() - start)
        report("Restart to first poll, 30 seats", seconds)
        if sys.platform != "linux":
            return
        await until(lambda: rig.forum.calls[-1].status is None)
        await asyncio.sleep(1)
        share = await share_of_a_core(rig, idle_seconds)
        pages = int(Path(f"/proc/{rig.daemon.pid}/statm").read_text().split()[1])
        print(f"\nIdle for {idle_seconds} s with 30 seats: {share:.2%} of a core, with children and tmux")
        print(f"Resident memory of the daemon: {pages * os.sysconf('SC_PAGESIZE') / 2**20:.0f} MiB")
