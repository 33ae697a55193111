import ast
import json
import string
import sys
from pathlib import Path
from typing import get_args

import pytest

from openarms.core import events
from openarms.core.ask import Key, Outcome
from openarms.core.card_events import Change
from openarms.core.model import Cause
from openarms.core.notices import Command, Notice, Verb
from openarms.core.reducer import HANDLERS
from openarms.core.standing import Wait
from openarms.tools.registry import TOOLS
from openarms.wording import Wording

ROOT = Path(__file__).parents[1]


def imported_by(folder):
    names = set()
    for file in (ROOT / folder).glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module)
    assert names
    return names


def test_the_relay_imports_only_the_standard_library():
    assert {name.partition(".")[0] for name in imported_by("openarms/relay")} <= sys.stdlib_module_names


def test_the_core_imports_only_what_cannot_do_io():
    outside = {name for name in imported_by("openarms/core") if not name.startswith("openarms.core")}
    assert outside <= {"collections.abc", "dataclasses", "enum", "typing"}


@pytest.mark.parametrize("group", Wording("en").phrases)
def test_both_languages_have_every_phrase_with_the_same_blanks(group):
    def blanks(language):
        phrases = Wording(language).phrases[group]
        return {
            key: {part[1].partition(".")[0] for part in string.Formatter().parse(text) if part[1]}
            for key, text in phrases.items()
        }

    assert blanks("ko") == blanks("en")


@pytest.mark.parametrize(
    ("group", "names"),
    [
        ("notice", set(Notice)),
        ("next", set(Wait)),
        ("command", set(Command)),
        ("key", set(Key)),
        ("outcome", {*Outcome, "outdated"}),
        ("story", {*Change, *(f"paused_{cause}" for cause in Cause), "left_out"} - {Change.PAUSED}),
    ],
)
def test_all_that_the_core_can_say_has_words(group, names):
    assert set(Wording("en").phrases[group]) == names


def test_every_button_has_a_label():
    phrases = Wording("en").phrases
    assert {*phrases["button"], *phrases["seat_button"]} == set(Verb) - {Verb.KEY}


def test_every_input_has_a_handler():
    assert set(HANDLERS) == set(get_args(events.Input)) - set(get_args(events.Note))


def test_agy_is_told_to_load_every_tool():
    servers = json.loads((ROOT / "bridges/antigravity/mcp_config.json").read_text())["mcpServers"]
    assert set(servers["openarms"]["tools"]) == set(TOOLS)
