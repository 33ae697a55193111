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
from tests.machine import PATIENCE, bare_environment, git, run, until, write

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


def manual_worker(folder):
    return "custom:" + shlex.join(
        [sys.executable, str(Path(__file__).with_name("puppet.py")), str(folder), "manual"]
    )


async def send(page, topic, text):
    await page.get_by_role("button", name=topic).click()
    await page.get_by_role("textbox", name="Message").fill(text)
    await page.get_by_role("button", name="Send", exact=True).click()


async def test_once_plays_the_story_and_leaves_nothing(env):
    done = await run(*DEMO, "--once", env=env)

    assert done.returncode == 0, done.stderr
    steps = (
        "a check fails (tests). I sent it back",
        "[Merge] is tapped",
        "in invoices” is merged",
        "a guide\n",
    )
    assert [done.stdout.index(step) for step in steps] == sorted(done.stdout.index(step) for step in steps)
    board = done.stdout.partition("Done (3)\n")[2]
    assert re.findall(r"worker-(\d) · round (\d)", board) == [("1", "2"), ("1", "1"), ("2", "1")]
    assert board.count("Merged into main.") == 3
    await leaves_nothing(env)


@pytest.fixture
def repo(tmp_path):
    folder = tmp_path / "my project"
    # It must not stand in for Python's own module in the scripted agents.
    write(folder, {"json.py": "raise SystemExit\n"})
    for command in (("init", "-q", "-b", "trunk"), ("add", "."), ("commit", "-qm", "Begin")):
        git(folder, *command)
    write(folder, {"draft.txt": "mine\n"})
    return folder


async def test_once_on_a_real_repository_leaves_it_as_it_was(env, repo):
    def contents():
        return {path: path.read_bytes() for path in repo.rglob("*") if path.is_file()}

    before = contents()
    done = await run(*DEMO, "--once", "--project", repo, "--check", "test -f json.py", env=env)

    assert done.returncode == 0, done.stderr
    assert done.stdout.count("is merged into trunk") == 3
    assert contents() == before
    await leaves_nothing(env)


async def test_once_gives_up_when_only_a_person_could_go_on(env, repo):
    done = await run(*DEMO, "--once", "--project", repo, "--check", "false", env=env)

    assert (done.returncode, "did not reach Done" in done.stderr) == (1, True)
    assert "Next: you decide how to go on" in done.stdout


async def test_a_real_repository_keeps_the_work_of_a_demo_that_was_ended(env, repo, tmp_path):
    demo, url = await start(env, "--project", repo, "--worker", manual_worker(tmp_path))
    try:
        async with open_page(url) as page:
            await send(page, "Project", "Go on.")
            await until((tmp_path / "turns").exists)
        [copy] = Path(env["TMPDIR"]).glob("*/home/worktrees/*/seats/worker-1")
        write(copy, {"half.txt": "half done\n"})
    finally:
        demo.send_signal(signal.SIGINT)
        printed, _ = await demo.communicate()

    branch = re.search(r"The branch (\S+) is kept", printed.decode())[1]
    assert git(repo, "show", f"{branch}:half.txt") == "half done"
    assert (len(git(repo, "worktree", "list").splitlines()), git(repo, "status", "-s")) == (1, "?? draft.txt")
    await leaves_nothing(env)


async def test_a_folder_that_is_no_repository_is_refused(env, tmp_path):
    done = await run(*DEMO, "--project", tmp_path, env=env)

    assert (done.returncode, done.stderr) == (1, f"openarms: {tmp_path} is not in a git repository.\n")


async def test_once_fails_when_the_work_does_not_reach_done(env, tmp_path):
    command = [*DEMO, "--once", "--worker", manual_worker(tmp_path)]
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
        async with open_page(url, width=1000, height=900) as page:
            patient = {"timeout": PATIENCE * 1000}
            merges = page.get_by_role("button", name="Merge", exact=True)
            await send(page, "Invoices", sample.STORY.request)
            await expect(page.get_by_role("article").last).to_contain_text("I accepted", **patient)
            await expect(page.get_by_role("button", name="Intake, 2 messages")).to_be_visible()
            await expect(page.get_by_role("button", name="Review, 1 message")).to_be_visible()
            await page.screenshot(path=tmp_path / "demo.png")
            await merges.click()
            await expect(page.get_by_role("button", name="In progress, 2 messages")).to_be_visible(**patient)
            for left in (2, 1):
                await expect(merges).to_have_count(left, **patient)
                await merges.first.click()
            await page.get_by_role("button", name="Done, 3 messages").click(**patient)
            await expect(page.get_by_role("article").first).to_contain_text("tests passed (failed before).")
    finally:
        demo.send_signal(signal.SIGINT)
        await demo.wait()

    assert demo.returncode == 0
    await leaves_nothing(env)
