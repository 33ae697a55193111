import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client, ClientSession, StdioServerParameters, stdio_client

from openarms.core.instructions import INSTRUCTIONS
from openarms.relay.hook import MAX_TEXT_BYTES
from tests.machine import PATIENCE, run, until

INSTALLED = Path(sys.executable).parent

THREAD_TOOLS = " ".join(
    f"thread_{name}"
    for name in ("list", "read", "create", "rename", "delete", "delete_batch", "archive_batch", "restore")
)


async def test_the_official_client_lists_and_calls_each_roles_tools(rig):
    pm, builder = rig.add("pm"), rig.add("builder")
    await rig.start()

    async def visit(puppet, tool, arguments):
        server = StdioServerParameters(command=str(INSTALLED / "openarms-mcp"), env=puppet.env)
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            instructions = (await session.initialize()).instructions
            tools = {tool.name: tool.input_schema for tool in (await session.list_tools()).tools}
            return instructions, tools, await session.call_tool(tool, arguments)

    instructions, tools, result = await visit(pm, "openarms_delegate", {"title": "Fix", "instructions": "x"})
    assert (instructions, result.is_error) == (INSTRUCTIONS["pm"], False)
    assert " ".join(name.removeprefix("openarms_") for name in tools) == (
        "delegate review board card hold quarantine release reassign archive schedule " + THREAD_TOOLS
    )
    assert tools["openarms_review"]["properties"]["verdict"]["enum"] == ["accept", "rework", "hold"]
    assert tools["openarms_delegate"]["required"] == ["title", "instructions"]

    instructions, tools, result = await visit(builder, "openarms_board", {})
    assert (instructions, result.is_error) == (INSTRUCTIONS["worker"], True)
    assert " ".join(name.removeprefix("openarms_") for name in tools) == (
        "card report ask propose_action " + THREAD_TOOLS
    )


async def test_every_mcp_request_gets_a_reply(rig):
    pm = rig.add("pm")
    await rig.start()
    frames = [
        b'{"jsonrpc":"2.0","method":"notifications/roots/list_changed"}',
        b'{"jsonrpc":"2.0","id":1,"method":"server/discover"}',
        b"\xff not json",
        b"[" * 100_000,
        b"[]",
        b'{"jsonrpc":"2.0","id":2,"method":"tools/call","params":[1]}',
        b'{"jsonrpc":"2.0","id":3,"method":"ping"}\r',
    ]
    done = await run("openarms-mcp", env=pm.env, stdin=b"\n".join(frames))

    replies = [json.loads(line) for line in done.stdout.splitlines()]
    codes = [(reply["id"], reply.get("error", {}).get("code")) for reply in replies]
    assert codes == [(1, -32601), (None, -32700), (None, -32700), (None, -32600), (2, -32602), (3, None)]


async def test_bad_arguments_are_refused_in_a_sentence_and_make_no_card(rig):
    pm, _ = rig.add("pm"), rig.add("builder")
    await rig.start()
    for arguments, cause in [
        ({"title": "Fix"}, "instructions: it is missing"),
        ({"title": " ", "instructions": "x"}, "title: it is empty"),
        ({"title": "x" * 121, "instructions": "x"}, "at most 120"),
        ({"title": "Fix", "instructions": "x", "urgent": True}, "urgent"),
        ({"title": "Fix", "instructions": "x" * (5 << 20)}, "over 4 MiB"),
    ]:
        assert cause in await pm.refused("openarms_delegate", **arguments)
    assert "no tool called openarms_fly" in await pm.refused("openarms_fly")
    assert await rig.cards() == []

    await pm.granted("openarms_delegate", title="Two\nlines \ud83d", instructions="x", seat=None)
    assert [card["title"] for card in await rig.cards()] == ["Two lines ?"]


async def test_odd_reports_lose_nothing_and_block_nothing(rig):
    pm = rig.add("pm")
    await rig.start()
    (rig.home.spool / "0-empty").touch()
    await pm.hook("answer", "from nowhere", env=pm.env | {"OPENARMS_SEAT_KEY": "made.up"})
    for answer in (b"\xef\xbb\xbfcaf\xe9", b"x" * (MAX_TEXT_BYTES + 1)):
        rig.forum.say("hello")
        await pm.next_turn()
        await run(INSTALLED / "openarms-hook", "answer", env=pm.env, stdin=answer)
    await rig.settled()

    odd, oversized = rig.said()
    assert odd == "caf�"
    assert Path(oversized.partition("was left in ")[2]).stat().st_size == MAX_TEXT_BYTES + 1
    await until(lambda: [file.suffix for file in rig.home.spool.iterdir()] == [".bad", ".bad"])


def server_in(env, *arguments):
    return StdioServerParameters(command=str(INSTALLED / "openarms-mcp"), args=list(arguments), env=env)


async def test_a_client_that_opens_with_discovery_falls_back_and_calls_a_tool(rig):
    pm = rig.add("pm")
    await rig.start()
    async with asyncio.timeout(PATIENCE), Client(stdio_client(server_in(pm.env)), mode="auto") as client:
        assert "no cards" in (await client.call_tool("openarms_board", {})).content[0].text


@pytest.mark.parametrize(
    ("variables", "arguments"),
    [
        ({}, []),
        ({"TMUX": "/none,7,0", "TMUX_PANE": "%1"}, []),
        ({"TMUX": "/none,7,0", "TMUX_PANE": "%2"}, []),
        ({"OPENARMS_SEAT_KEY": "launched.key"}, ["--adopted"]),
    ],
    ids=["outside tmux", "in a pane", "in a pane that was once adopted", "beside a launched seat's server"],
)
async def test_with_no_seat_and_no_daemon_the_server_has_no_tools_and_no_complaint(rig, variables, arguments):
    rig.home.create()
    (rig.home.panes / "7%2").write_text("pane%2-old.key")
    frames = [json.dumps({"id": 1, "method": method}) for method in ("initialize", "tools/list")]
    done = await run(
        INSTALLED / "openarms-mcp", *arguments, env=rig.env | variables, stdin="\n".join(frames).encode()
    )

    greeting, listing = (json.loads(line)["result"] for line in done.stdout.splitlines())
    assert (greeting["instructions"], listing, done.stderr, done.returncode) == ("", {"tools": []}, "", 0)


async def test_tools_and_instructions_come_once_the_pane_is_adopted_and_outlast_the_daemon(rig):
    rig.config["seats"]["pm"] = {"role": "pm", "provider": "custom", "pane": "mine:0.0"}
    await rig.tmux("new-session", "-d", "-s", "mine", "/bin/sh")
    server, pane = (await rig.tmux("display-message", "-p", "-t", "mine:0.0", "#{pid} #{pane_id}")).split()
    env, heard = rig.env | {"TMUX": f"/none,{server},0", "TMUX_PANE": pane}, []

    async def hear(message):
        heard.append(message.method)

    async with (
        stdio_client(server_in(env)) as streams,
        ClientSession(*streams, message_handler=hear) as session,
    ):
        assert (await session.initialize()).capabilities.tools.list_changed
        assert (await session.list_tools()).tools == []
        await rig.start(ready=False)
        await until(lambda: heard)
        tools = (await session.list_tools()).tools
        await rig.stop()
        assert (await session.list_tools()).tools == tools
    assert heard == ["notifications/tools/list_changed"]
    assert [tool.name for tool in tools if INSTRUCTIONS["pm"] in tool.description] == ["openarms_delegate"]


async def test_the_relays_commands_explain_wrong_use():
    assert (await run(INSTALLED / "openarms-hook", "shout", env={})).returncode == 2
    keyboard, terminal = os.openpty()
    with open(keyboard), open(terminal) as stdin:
        for name, *arguments in (["openarms-hook", "ready"], ["openarms-mcp"]):
            command = [INSTALLED / name, *arguments]
            done = subprocess.run(
                command, env={}, stdin=stdin, capture_output=True, text=True, timeout=PATIENCE, check=False
            )
            assert done.returncode == 1
            assert "OPENARMS_SEAT_KEY is not set" in done.stderr
