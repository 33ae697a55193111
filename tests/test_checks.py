import os

from openarms.core.fleet import Check
from openarms.runner import Runner
from openarms.work.checks import OUTPUT_BYTES, Checker
from tests.machine import is_running, until


async def check(command, folder, timeout=30):
    return await Checker(Runner({"PATH": os.environ["PATH"]}), timeout).run(Check("it", command), str(folder))


async def test_a_check_that_runs_out_of_time_fails_and_takes_its_children_along(tmp_path):
    result = await check("sleep 600 & echo $!; wait", tmp_path, timeout=1)

    assert (result.exit_code, result.passed) == (None, False)
    await until(lambda: not is_running(int(result.output)))


async def test_a_check_that_leaves_a_server_behind_still_ends(tmp_path):
    result = await check("cat; sleep 600 & echo $!", tmp_path)

    assert result.passed
    await until(lambda: not is_running(int(result.output)))


async def test_a_flood_of_output_keeps_its_start_and_its_end(tmp_path):
    result = await check(r"echo first; yes 한 | head -c 20000000; printf '\377 last' >&2; exit 3", tmp_path)

    assert result.exit_code == 3
    assert result.output.startswith("first\n")
    assert result.output.endswith("� last")
    assert "bytes left out" in result.output
    assert len(result.output) < OUTPUT_BYTES


async def test_a_check_that_cannot_run_has_failed(tmp_path):
    for result in (await check("no-such-program", tmp_path), await check("true", tmp_path / "gone")):
        assert result.exit_code == 127
    assert (await check("kill -9 $$", tmp_path)).exit_code == 137
