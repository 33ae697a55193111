"""Random texts, and how a sample is taken and printed."""

import asyncio
import math
import random
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

from openarms.sandbox.terminal import Tools
from tests.rig import open_rig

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
    print(f"{name:<66}{len(ranked):>5}{p50:>9.1f}{p95:>9.1f}", flush=True)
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
async def new_rig(forum=None):
    with tempfile.TemporaryDirectory(prefix="openarms-bench-") as folder:
        async with open_rig(Path(folder), forum) as rig:
            yield rig


@asynccontextmanager
async def tools_of(puppet):
    """Calls over one MCP connection, as an agent makes them."""
    tools = Tools(environment=puppet.env)

    async def call(name, **arguments):
        text, refused = await asyncio.to_thread(tools.call, name, **arguments)
        assert not refused, text

    try:
        yield call
    finally:
        tools.close()


def sent(rig, start, method="sendMessage"):
    """Begins at once to wait for the bot's next message that starts this way."""
    return arrival(rig, method, lambda params: params.get("text", "").startswith(start))


def arrival(rig, method, condition=lambda params: True):
    """When the next such call reaches the forum, counted from this call and not from the await."""
    seen = len(rig.forum.calls)

    def call():
        fresh = (rig.forum.calls[index] for index in range(seen, len(rig.forum.calls)))
        return next((call for call in fresh if call.method == method and condition(call.params)), None)

    async def wait():
        return (await rig.forum.until(call, 120)).at

    return wait()
