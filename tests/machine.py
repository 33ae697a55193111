"""Processes, files and git, and waiting for them."""

import asyncio
import inspect
import os
import subprocess

PATIENCE = 40


async def until(condition, timeout=PATIENCE):
    """The first true value of a condition that gives no signal when it changes."""
    async with asyncio.timeout(timeout):
        while True:
            value = condition()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(0.01)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True, check=False)
    return state.returncode == 0 and not state.stdout.strip().startswith("Z")


def bare_environment(home):
    home.mkdir(exist_ok=True)
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}


async def run(*command, env, stdin=b"", cwd=None):
    process = await asyncio.create_subprocess_exec(
        *command, env=env, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    try:
        out, err = await asyncio.wait_for(process.communicate(stdin), 2 * PATIENCE)
    finally:
        if process.returncode is None:
            process.kill()
    return subprocess.CompletedProcess(command, process.returncode, out.decode(), err.decode())


def write(folder, files):
    """Files by their paths in the folder. None deletes one."""
    for name, text in files.items():
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.unlink() if text is None else file.write_text(text)


def git(folder, *arguments):
    """As a person whose name git knows, which the daemon's user is not."""
    identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
    env = {"PATH": os.environ["PATH"], "HOME": os.devnull}
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=folder, env=env, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().strip()
