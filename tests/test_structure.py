import ast
import string
import sys
from pathlib import Path

import pytest

from openarms.core.actions import Notice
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
            key: {part[1] for part in string.Formatter().parse(text)} - {None}
            for key, text in phrases.items()
        }

    assert blanks("ko") == blanks("en")


def test_every_notice_has_words():
    assert set(Wording("en").phrases["notice"]) == set(Notice)
