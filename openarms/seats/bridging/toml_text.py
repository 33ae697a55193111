"""Makes a TOML text say something new, and leaves the rest of it as it was written.

tomlkit misplaces keys in a table that is spread over a file, as Codex's are. So it is given one section at
a time, new tables go at the end, and the result counts only if it reads back as what was wanted.
"""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

_LIST_HEADER = re.compile(r"\s*\[\[\s*(.*?)\s*\]\]")
_COMMENT = re.compile(r"^[ \t]*#.*\n*", re.MULTILINE)


def rewritten(text: str, wanted: dict[str, Any]) -> str | None:
    # An inline table cannot be added to from the end of the file.
    for edit in (_by_sections, _edited):
        with suppress(ValueError, KeyError, TOMLKitError):
            result = edit(text, wanted).rstrip("\n") + "\n"
            if same(tomllib.loads(result), wanted):
                return result
    return None


def same(one: object, other: object) -> bool:
    """Unlike ==, this holds for NaN."""
    return len({json.dumps(value, sort_keys=True, default=str) for value in (one, other)}) == 1


def _by_sections(text: str, wanted: dict[str, Any]) -> str:
    old, result = tomllib.loads(text), ""
    for section in _sections(text):
        part = tomllib.loads(section)
        share = _share(part, old, wanted, is_entry=bool(_LIST_HEADER.match(section)))
        if same(share, part):
            result += section
            continue
        # OpenArms writes no comments, so any that went with a table or an entry are put back.
        rest = _edited(section, share) if share else ""
        result += rest + "".join(c for c in _COMMENT.findall(section) if c.strip() not in rest)
    if missing := _beyond(tomllib.loads(result), wanted):
        return (result.rstrip("\n") + "\n\n" + tomlkit.dumps(missing)).lstrip("\n")
    return result


def _sections(text: str) -> Iterator[str]:
    """Each from its header to the next. An entry in a list of tables includes its own tables."""
    section = ""
    for piece in re.split(r"(?m)^(?=[ \t]*\[)", text):
        entry = _LIST_HEADER.match(section)
        if not (entry and piece.lstrip("[ \t").startswith(f"{entry[1]}.")):
            # If it cannot be read, the bracket is inside a string or an array.
            with suppress(tomllib.TOMLDecodeError):
                tomllib.loads(section)
                yield section
                section = ""
        section += piece
    yield section


def _share(part: Any, old: Any, new: Any, *, is_entry: bool) -> Any:
    """What becomes of the part of `old` that one section holds."""
    if isinstance(part, dict) and isinstance(new, dict):
        shares = {k: _share(part[k], old[k], new[k], is_entry=is_entry) for k in part if k in new}
        return {key: value for key, value in shares.items() if value not in ({}, []) or not part[key]}
    if not (is_entry and isinstance(part, list)):
        return new
    if part[0] in new:
        return part
    index = old.index(part[0])
    return [entry for entry in new[index : index + 1] if entry not in old]


def _beyond(had: Any, wanted: Any) -> Any:
    if isinstance(wanted, list):
        return wanted[len(had) :]
    if not isinstance(wanted, dict):
        return wanted
    differing = (key for key in wanted if key not in had or not same(had[key], wanted[key]))
    return {key: _beyond(had[key], wanted[key]) if key in had else wanted[key] for key in differing}


def _edited(text: str, wanted: dict[str, Any]) -> str:
    document = tomlkit.parse(text)
    _apply(document, tomllib.loads(text), wanted)
    return document.as_string()


def _apply(node: Any, old: Any, new: Any) -> None:
    if isinstance(new, list):
        for index in reversed(range(len(old))):
            if old[index] not in new:
                del node[index]
        for index, value in enumerate(new):
            if value not in old:
                node.insert(index, value) if index < len(node) else node.append(value)
        return
    for key, value in new.items():
        if key in old and same(value, old[key]):
            continue
        if isinstance(value, dict | list) and type(value) is type(old.get(key)):
            _apply(node[key], old[key], value)
        else:
            node[key] = value
    for key in old.keys() - new.keys():
        del node[key]
