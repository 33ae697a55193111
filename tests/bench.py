"""What scripts/bench runs: the real daemon, tmux, hook processes and local forum, with an instant agent."""

import argparse
import asyncio
import math
import os
import platform
import random
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

from openarms.sandbox.terminal import Tools
from tests.rig import open_rig, until

TARGET_MS = 65
# Between samples, so that each one starts from rest.
REST_SECONDS = 0.05
chance = random.Random()


def words(characters, letters="abcdefghijklmnopqrstuvwxyz"):
    return "".join(chance.choices(letters + "    \n", k=characters - 2)).join("<>")


def hangul(characters):
    return words(characters, "가나다라마바사아자차카타파하한글")


def report(name, seconds):
    ranked = sorted(seconds)
    p50, p95 = (ranked[math.ceil(len(ranked) * share) - 1] * 1000 for share in (0.5, 0.95))
    print(f"{name:<62}{len(ranked):>5}{p50:>9.1f}{p95:>9.1f}", flush=True)
    return p50


async def timed(name, count, operation):
    seconds = []
    for _ in range(count):
        await asyncio.sleep(REST_SECONDS)
        start = time.perf_counter()
        end = await operation()
        seconds.append((end if isinstance(end, float) else time.perf_counter()) - start)
    return report(name, seconds)


@asynccontextmanager
async def new_rig():
    with tempfile.TemporaryDirectory(prefix="openarms-bench-") as folder:
        async with open_rig(Path(folder)) as rig:
            yield rig


async def arrival(rig, method, condition=lambda params: True):
    """When the next such call reaches the forum."""
    seen = len(rig.forum.calls)

    def call():
        fresh = (rig.forum.calls[index] for index in range(seen, len(rig.forum.calls)))
        return next((call for call in fresh if call.method == method and condition(call.params)), None)

    return (await rig.forum.until(call, 120)).at


async def round_trips(rig, count, suffix=""):
    def exchange(*texts):
        for text in texts:
            rig.forum.say(text)
        return arrival(rig, "sendMessage", lambda params: params["text"].endswith(texts[-1]))

    p50 = await timed(f"Round trip, 40 characters{suffix}", count, lambda: exchange(words(40)))
    if not suffix:
        await timed("Round trip, 4,000 Korean characters", count, lambda: exchange(hangul(4000)))
        await timed("Burst of 20, to the last answer", 5, lambda: exchange(*(words(40) for _ in range(20))))
    return p50


async def conversation(count):
    async with new_rig() as rig:
        rig.add("pm", "echo")
        await rig.start()
        await rig.lanes_open()
        return await round_trips(rig, count)


async def contracts(count):
    async with new_rig() as rig:
        pm = rig.add("pm", "echo")
        rig.add("builder", "echo")
        rig.check(tests="true")
        await rig.start()
        await rig.lanes_open()
        tools = Tools(environment=pm.env)

        async def call(name, **arguments):
            text, refused = await asyncio.to_thread(tools.call, name, **arguments)
            assert not refused, text

        async def contract(size):
            evidence = asyncio.create_task(
                arrival(rig, "sendMessage", lambda params: params["text"].startswith("re: Card"))
            )
            await call("openarms_delegate", title=words(20), instructions=hangul(size))
            return await evidence

        async def board(*options):
            assert (await rig.cli("board", *options)).returncode == 0

        async def reads(size):
            await rig.settled()
            await timed(f"openarms_board over MCP, {size}", count, lambda: call("openarms_board"))
            await timed(f"openarms board, whole process, {size}", 10, board)
            await timed(f"openarms board --json, whole process, {size}", 10, lambda: board("--json"))

        await timed("openarms-hook, whole process", count, lambda: pm.hook("ready"))
        await timed("Delegate to the PM's word on the evidence, 200 characters", 10, lambda: contract(200))
        await reads("10 cards")
        await timed("Delegate to the PM's word on the evidence, 21 KB", 10, lambda: contract(7000))
        await timed(
            "openarms_delegate over MCP",
            180,
            lambda: call("openarms_delegate", title=words(20), instructions=words(500)),
        )
        await reads("200 cards")
        tools.close()


def cpu_seconds(pid):
    """With the children that it has waited for."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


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
        processes = [rig.daemon.pid, await rig.tmux("display-message", "-p", "#{pid}")]
        before = sum(map(cpu_seconds, processes))
        await asyncio.sleep(idle_seconds)
        share = (sum(map(cpu_seconds, processes)) - before) / idle_seconds
        pages = int(Path(f"/proc/{rig.daemon.pid}/statm").read_text().split()[1])
        print(f"\nIdle for {idle_seconds} s with 30 seats: {share:.2%} of a core, with children and tmux")
        print(f"Resident memory of the daemon: {pages * os.sysconf('SC_PAGESIZE') / 2**20:.0f} MiB")


async def main():
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the round trips")
    quick = parser.parse_args().quick
    print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores\n")
    print(f"{'':<62}{'n':>5}{'p50 ms':>9}{'p95 ms':>9}")
    p50 = await conversation(100)
    if not quick:
        await contracts(50)
        await thirty_seats(50, 60)
    print(f"\nRound trip p50: {p50:.1f} ms. The target is at most {TARGET_MS} ms.")
    return p50 > TARGET_MS


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
