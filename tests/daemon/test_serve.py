import asyncio
import json
import stat

from openarms.home import Home
from openarms.relay import paths


async def test_a_second_daemon_on_the_same_home_refuses_and_says_why(rig):
    rig.add("pm", "echo")
    await rig.start()
    second = await rig.cli("serve")

    assert second.returncode == 1
    assert f"already running on {rig.home.root} (process {rig.daemon.pid})" in second.stderr
    assert (await rig.cli("board", "--json")).stdout == "[]\n"


async def test_failures_are_one_plain_message(rig):
    rig.add("pm")
    failures = {"not answering": await rig.cli("board"), "There is no": await rig.cli("serve")}
    rig.write_config()
    rig.env["OPENARMS_TMUX_BIN"] = "no-such-tmux"
    failures["no-such-tmux was not found"] = await rig.cli("serve")

    for cause, done in failures.items():
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert cause in done.stderr
    assert (await rig.cli("board", "--yaml")).returncode == 2


async def test_a_home_is_private_and_may_have_a_long_odd_path(rig):
    rig.home = Home(rig.folder / ("깊은 폴더 #{x} '" * 8))
    rig.env["OPENARMS_HOME"] = str(rig.home.root)
    rig.add("pm", "echo")
    await rig.start()
    rig.forum.say("hello")
    await rig.hears("re: hello")

    files = (rig.home.root, rig.home.socket, rig.home.seat_secret)
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o700, 0o600, 0o600]


async def test_a_bad_frame_fails_that_request_only(rig):
    rig.add("pm")
    await rig.start()
    reader, writer = await asyncio.open_unix_connection(paths.address(str(rig.home.socket)))

    async def ask(method, **params):
        writer.write(
            json.dumps({"type": "req", "id": "7", "method": method, "params": params}).encode() + b"\n"
        )
        return json.loads(await reader.readline())

    writer.write(b"{not json\n")
    assert "Invalid JSON" in json.loads(await reader.readline())["error"]
    assert (await ask("fly"))["error"] == "There is no method fly."
    assert (await ask("run.status"))["error"] == "run_id: it is missing"
    assert (await ask("run.cancel", run_id="x"))["error"] == "There is no run x."
    assert (await ask("events.list", session_id="x"))["error"] == "There is no session x."
    assert await ask("spool.wake") == {"type": "res", "id": "7", "ok": True, "payload": {}}
    writer.close()
