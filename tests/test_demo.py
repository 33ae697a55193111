import asyncio
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.async_api import expect

from openarms.sandbox import sample
from tests.browser import open_page
from tests.rig import PATIENCE, bare_environment, run, until

DEMO = [sys.executable, "-m", "openarms", "demo"]


@pytest.fixture
def env(tmp_path):
    (tmp_path / "tmp").mkdir()
    # A person's own settings must not reach the demo.
    own = {"OPENARMS_HOME": str(tmp_path / "own"), "OPENARMS_TELEGRAM_WRITES_PER_MINUTE": "1"}
    own["HTTP_PROXY"] = "unusable://localhost"
    return bare_environment(tmp_path / "user") | {"TMPDIR": str(tmp_path / "tmp")} | own


def descendants(env):
    """The processes that inherited this test's TMPDIR."""
    mark = f"TMPDIR={env['TMPDIR']}".encode()
    listing = subprocess.run(["ps", "axeww", "-o", "command="], capture_output=True, check=True).stdout
    return [line for line in listing.splitlines() if mark in line]


async def leaves_nothing(env):
    await until(lambda: not descendants(env))
    assert list(Path(env["TMPDIR"]).iterdir()) == list(Path(env["HOME"]).iterdir()) == []
    assert not Path(env["OPENARMS_HOME"]).exists()


async def start(env, *options):
    demo = await asyncio.create_subprocess_exec(*DEMO, *options, env=env, stdout=subprocess.PIPE)
    invitation = (await asyncio.wait_for(demo.stdout.readuntil(b"Ctrl+C"), PATIENCE)).decode()
    return demo, re.search(r"http://\S+", invitation)[0]


async def test_once_plays_the_story_and_leaves_nothing(env):
    done = await run(*DEMO, "--once", env=env)

    assert done.returncode == 0, done.stderr
    assert re.search(r"\[scripted PM\].*one fails. I sent it back.\n.*\[scripted PM\] Fixed", done.stdout)
    assert "Done (1)\n  1. Fix the rounding in invoices\n     scripted-worker · round 2" in done.stdout
    await leaves_nothing(env)


async def test_once_fails_when_the_work_does_not_reach_done(env, tmp_path):
    worker = shlex.join([sys.executable, str(Path(__file__).with_name("puppet.py")), str(tmp_path), "manual"])
    command = [*DEMO, "--once", "--worker", f"custom:{worker}"]
    demo = await asyncio.create_subprocess_exec(*command, env=env, stdout=subprocess.PIPE)
    await until((tmp_path / "turns").exists)
    assert descendants(env)
    demo.terminate()
    printed, _ = await demo.communicate()

    assert demo.returncode == 1
    assert b"In progress (1)" in printed
    await leaves_nothing(env)


async def test_an_unknown_provider_is_wrong_usage(env):
    assert (await run(*DEMO, "--pm", "custom", env=env)).returncode == 2


async def test_even_a_killed_demo_leaves_nothing_running(env):
    demo, _ = await start(env)
    demo.kill()
    await demo.wait()

    await until(lambda: not descendants(env))
    assert demo.returncode == -signal.SIGKILL


async def test_a_person_plays_the_demo_in_a_browser(env, tmp_path):
    demo, url = await start(env)
    try:
        async with open_page(url, width=1000, height=560) as page:
            await page.get_by_role("button", name="Invoices").click()
            await page.get_by_role("textbox", name="Message").fill(sample.REQUEST)
            await page.get_by_role("button", name="Send").click()
            for lane in ("In progress", "Review", "Done"):
                card = page.get_by_role("button", name=f"{lane}, 1 message")
                await expect(card).to_be_visible(timeout=PATIENCE * 1000)
            await expect(page.get_by_role("article")).to_have_count(4)
            await expect(page.get_by_role("article").nth(2)).to_contain_text("I sent it back")
            await expect(page.get_by_role("button", name="Review, 0 messages")).to_be_visible()
            await page.screenshot(path=tmp_path / "demo.png")
            await card.click()
            await expect(page.get_by_role("article")).to_contain_text("Checked: tests passed.")
            await page.screenshot(path=tmp_path / "done.png")
    finally:
        demo.send_signal(signal.SIGINT)
        await demo.wait()

    assert demo.returncode == 0
    await leaves_nothing(env)
