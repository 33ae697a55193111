"""Too slow for every commit. Run it with: scripts/agents .venv/bin/pytest -s tests/agents/long_run.py"""

import asyncio
import random
import statistics
import time

TURNS = 100
STARTS = ["-", "--help ", "/", "/quit ", "!", "!touch marker ", "#", "$HOME ", "?", ""]
ENDS = ["\\", ";", "\\;", " @", "/", "`", ""]
MIDDLES = [
    "one line",
    "첫째 줄\n둘째 줄 🙏\n\n  - 들여쓴 줄\n넷째 줄",
    "한글로 된 긴 줄입니다 0123456789 $(echo x) #{pane_id} '\"\n" * 320,
]


async def test_a_hundred_awkward_turns_arrive_whole_and_once_each(rig, cli, monkeypatch):
    # Only a contract is really this long, and each card would start the CLI anew.
    monkeypatch.setattr("openarms.sandbox.forum.state.MAX_TEXT", 30_000)
    luck = random.Random(4)
    texts = [f"{luck.choice(STARTS)}{n:03} {luck.choice(MIDDLES)}{luck.choice(ENDS)}" for n in range(TURNS)]
    arrived, seconds = [], []

    def script(request):
        if not request.tools:
            return "A title"
        arrived.append(cli.body_of(request))
        return f"got {len(arrived)}"

    cli.model.script = script
    cli.seat("pm", "pm")
    await rig.start()
    for number, text in enumerate(texts, 1):
        # Some of these models have too small a context for all of it, and would stop to summarise.
        if number % 20 == 0:
            await rig.command("/new")
        began = time.monotonic()
        assert (await rig.command(text)).text == f"got {number}"
        seconds.append(time.monotonic() - began)

    whole = sum(sent.rstrip() == got for sent, got in zip(texts, arrived, strict=True))
    print(f"\n{cli.name}: {whole} of {TURNS} whole; median round trip {statistics.median(seconds):.2f} s")
    assert whole == TURNS
    assert not (rig.project / "marker").exists()


async def test_an_approval_outlasts_the_clis_own_timeouts(rig, cli):
    victim = rig.project / "victim"
    victim.mkdir()
    cli.seat("pm", "pm")
    await rig.start()
    request = await rig.command(f"DO run rm -rf {victim}")
    # The longest of their defaults is ten minutes.
    await asyncio.sleep(11 * 60)

    assert victim.exists()
    assert await rig.tap(request, "Allow") == "Done."
    assert (await rig.message("", after=request)).text.startswith("result: ")
    assert not victim.exists()
