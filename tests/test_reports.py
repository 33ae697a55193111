"""The CLIs' own hook events and screens, without the CLIs."""

import asyncio
import json
import os
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openarms.config import SeatConfig
from openarms.seats import screens
from openarms.seats.providers import PROVIDERS
from openarms.seats.providers.base import Prompt
from openarms.seats.tmux import Screen
from tests.machine import run, until

RULE = "─" * 40
PIECES = [RULE, "", "❯ ", "› ", " > ", "> ", "  text", "❯ 1. Yes", "  2. No", "╭─", "│", "[y/N]", "⚠ ❯"]  # noqa: RUF001


def screen_of(rows, x, y):
    pane = SimpleNamespace(cursor_x=x, cursor_y=y, cursor_shown=True, takes_input=True, width=80)
    return Screen(pane, rows, rows, "")


@pytest.mark.parametrize("name", PROVIDERS)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=9), min_size=1, max_size=9), st.data())
def test_any_screen_can_be_read_and_only_a_dialog_has_choices(name, rows, data):
    provider = PROVIDERS[name](SeatConfig(role="pm", provider=name))
    screen = screen_of(rows, data.draw(st.integers(0, 5)), data.draw(st.integers(0, len(rows) - 1)))

    assert not provider.sight(screen).choices or provider.prompt(screen) is Prompt.DIALOG
    assert provider.ending(screen).kind in ("answer", "error", "limit")
    assert provider.way_out_of_limit(screen) is None


def test_a_menu_in_a_models_command_is_not_taken_for_the_dialogs_own():
    words = ["echo '", "● 1. No", "  2. Allow once'", "Allow execution?", "● 1. Allow once", "  2. No"]

    assert screens.menu(words) == screens.Menu(("Allow once", "No"))


@pytest.fixture
async def claude(rig):
    """A puppet in a seat of that provider, and a way to fire the CLI's hooks in its name."""
    puppet = rig.add("pm", provider="claude", project="app", approvals="edits")
    await rig.start()

    async def fire(event, payload):
        text = payload if isinstance(payload, str) else json.dumps({"session_id": "s"} | payload)
        done = await run("openarms-hook", "wait", "claude", event, env=puppet.env, stdin=text.encode())
        assert done.returncode == 0
        return done.stdout

    return fire


async def test_edits_are_free_only_inside_the_folder_and_outside_its_settings(rig, claude):
    def edit(path):
        return claude("PermissionRequest", {"tool_name": "Write", "tool_input": {"file_path": str(path)}})

    os.symlink(rig.folder, rig.project / "link")
    assert '"allow"' in await edit(rig.project / "src/new.py")
    for path in ("../out", "link/out", ".git/hooks/pre-commit", "sub/.Claude/settings.json", "../project2/x"):
        decision = asyncio.create_task(edit(f"{rig.project}/{path}"))
        await rig.tap(await rig.message(f"asks to edit:\n\n{rig.project}/{path}"), "Deny")
        assert '"deny"' in await decision


async def test_an_event_of_the_wrong_shape_is_set_aside_and_allows_nothing(rig, claude):
    bad = [
        "",
        "[]",
        "[" * 100_000,
        {"tool_name": "Bash"},
        {"tool_name": "Bash", "tool_input": {"command": 7}},
    ]
    for payload in bad:
        assert await claude("PermissionRequest", payload) == ""
    assert await claude("UserPromptSubmit", {"prompt": "half \ud83d a pair"}) == ""

    await until(lambda: any("half ? a pair" in message.text for message in rig.from_bot()))
    assert len(list(rig.home.spool.glob("*.bad"))) == len(bad)


def test_a_models_question_about_a_limit_is_not_answered_for_the_owner():
    claude = PROVIDERS["claude"](SeatConfig(role="pm", provider="claude"))
    choices = ["  ❯ 1. Go on", "    2. Stop and wait for the limit to reset"]  # noqa: RUF001

    def way_out(*heading):
        return claude.way_out_of_limit(screen_of([RULE, *heading, *choices], 2, len(heading) + 1))

    assert way_out(" What do you want to do?") == 1
    assert way_out("  Ask · Limit", "  What do you want to do? The rate limit was hit.") is None


def test_a_draft_that_wraps_is_still_a_draft():
    custom = PROVIDERS["custom"](SeatConfig(role="pm", provider="custom"))

    assert custom.draft(screen_of(["> " + "한" * 39, "글"], 2, 1)) == "한" * 39 + "글"
