"""The Antigravity plugin loads in the stand-in for agy, and layouts that agy ignores do not."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from openarms.runner import Runner
from openarms.sandbox.private_tmux import private_tmux
from tests.agents.model import Call, serve_model
from tests.machine import bare_environment, run, until, write

ROOT = Path(__file__).parents[1]
AGY = (sys.executable, str(ROOT / "tests/agy"))
HOOK = """#!/bin/sh
{ cat; echo; } >> "$HOME/events"
if [ "$1" = wait ]; then cat "$HOME/decision"; fi
"""
MCP = f"""#!{sys.executable}
import json, sys
tools = [dict(name="openarms_report", description="Reports.", inputSchema=dict(type="object"))]
results = {{"initialize": {{}}, "tools/list": dict(tools=tools)}}
results["tools/call"] = dict(content=[dict(text="Noted")])
for request in map(json.loads, sys.stdin):
    if "id" in request:
        known = request["method"] in results
        reply = dict(result=results[request["method"]]) if known else dict(error=dict(message="Unknown"))
        print(json.dumps(reply | dict(id=request["id"])), flush=True)
"""


@pytest.fixture
def env(tmp_path):
    return bare_environment(tmp_path / "home")


@pytest.fixture
def plugin(tmp_path):
    return shutil.copytree(ROOT / "bridges/antigravity", tmp_path / "home/.gemini/config/plugins/openarms")


async def loaded(plugin, env):
    done = await run(*AGY, "plugin", "validate", plugin, env=env)
    return {line.split(":")[0]: int(line.split()[1]) for line in done.stdout.splitlines()}


@pytest.mark.parametrize(
    ("name", "moved_to", "old", "new", "lost"),
    [
        ("hooks.json", "hooks/hooks.json", "", "", "hooks"),
        ("hooks.json", None, "29000", "0.5", "hooks"),
        ("mcp_config.json", ".mcp.json", "", "", "mcpServers"),
        ("mcp_config.json", None, "{", "\ufeff{", "mcpServers"),
        ("mcp_config.json", None, '"command"', '"env": {"PORT": 1}, "command"', "mcpServers"),
        ("skills/openarms-worker/SKILL.md", "commands/worker.md", "", "", "skills"),
        ("skills/openarms-worker/SKILL.md", None, "---\n", "", "skills"),
    ],
)
async def test_a_misplaced_or_malformed_part_is_left_out(env, plugin, name, moved_to, old, new, lost):
    whole = {"skills": 1, "mcpServers": 1, "hooks": 3}
    assert await loaded(plugin, env) == whole
    write(plugin, {name: None} | {moved_to or name: (plugin / name).read_text().replace(old, new, 1)})
    assert await loaded(plugin, env) == whole | {lost: 0}


async def test_a_folder_without_a_manifest_is_no_plugin(env, plugin):
    (plugin / "plugin.json").unlink()
    done = await run(*AGY, "plugin", "validate", plugin, env=env)
    assert (done.returncode, "plugin.json" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("decision", "asked", "ran"),
    [('{"decision": "auto_approve"}', False, True), ("{}", False, False), ("", True, True)],
)
async def test_a_turn_reaches_the_plugins_hooks_skill_and_server(env, plugin, decision, asked, ran):
    home = Path(env["HOME"]).resolve()
    settings = {"modelProvider": "gemini", "trustedWorkspaces": [str(home)]}
    settings["permissions"] = {"allow": ["mcp(openarms_openarms/*)"]}
    write(home, {"bin/openarms-hook": HOOK, "bin/openarms-mcp": MCP, "decision": decision, "events": ""})
    write(home, {".gemini/antigravity-cli/cache/onboarding.json": '{"onboardingComplete": true}'})
    for program in (home / "bin").iterdir():
        program.chmod(0o700)
    replies = [
        Call("run_command", {"CommandLine": "touch made"}),
        Call("mcp_openarms_openarms_openarms_report", {"summary": "Made."}),
        "All made.",
    ]
    async with serve_model() as model, private_tmux(Runner(env)) as socket:
        model.script = lambda request: replies.pop(0)
        env |= {"PATH": f"{home}/bin:{env['PATH']}", "GEMINI_API_KEY": "key"}

        async def tmux(*arguments):
            return (await run("tmux", "-u", "-L", socket, *arguments, env=env)).stdout

        async def shows(*texts):
            screen = await tmux("capture-pane", "-p")
            return all(text in screen for text in texts)

        variables = [f"{key}={value}" for key, value in env.items()] + [
            f"GOOGLE_GEMINI_BASE_URL={model.root}"
        ]
        await tmux(
            "new-session", "-d", "-c", home, "env", *variables, *AGY, "--settings", json.dumps(settings)
        )
        await until(lambda: shows("? for shortcuts"))
        await tmux("send-keys", "Make it", "Enter")
        if asked:
            await until(lambda: shows("Run this command?"))
            await tmux("send-keys", "Enter")
        await until(lambda: shows("All made.", "? for shortcuts"))

    events = [json.loads(line) for line in (home / "events").read_text().splitlines()]
    names = [event["hookEventName"] for event in events]
    assert names == ["PreInvocation", "PreToolUse", "PreInvocation", "PreInvocation", "Stop"]
    assert events[0]["lastUserInput"] == "Make it"
    assert (home / "made").exists() == ran
    assert "openarms-worker" in model.requests[0].system
    steps = [json.loads(line) for line in Path(events[-1]["transcriptPath"]).read_text().splitlines()]
    assert [step["content"] for step in steps[-2:]] == ["Noted", "All made."]
