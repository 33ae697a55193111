"""A JSON or TOML file of settings, edited as plain data and written back in the way that it was laid out."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from openarms.errors import Problem
from openarms.seats.bridging import toml_text
from openarms.seats.bridging.draft import Draft, backup_of

T = TypeVar("T", dict[str, Any], list[Any])


class Document:
    def __init__(self, draft: Draft, file: Path) -> None:
        self.file = file
        self._draft = draft
        self._text = draft.read(file) or ""
        self._is_toml = file.suffix == ".toml"
        try:
            self.data = self._parse(self._text)
        except (ValueError, RecursionError) as error:
            raise Problem(f"{file} is not valid {file.suffix[1:].upper()}: {error}.") from None
        if not isinstance(self.data, dict):
            raise Problem(f"{file} does not hold an object of settings.")

    def get(self, kind: type[T], *keys: str) -> T:
        """The table or list under these keys, or an empty one."""
        value = self.get(dict, *keys[:-1]).get(keys[-1]) if keys else self.data
        if value is not None and not isinstance(value, kind):
            raise Problem(f"In {self.file}, {'.'.join(keys)} is not a {'list' if kind is list else 'table'}.")
        return kind(value or ())

    def put(self, value: T, *keys: str) -> None:
        """An empty value removes its key, and with it the tables that are left empty."""
        if value == self.get(type(value), *keys):
            return
        if not keys:
            self.data = value
            return
        parent = self.get(dict, *keys[:-1]) | {keys[-1]: value}
        if not value:
            del parent[keys[-1]]
        self.put(parent, *keys[:-1])

    def save(self) -> None:
        if toml_text.same(self.data, self._parse(self._text)):
            return
        text = self._as_toml() if self._is_toml else self._as_json()
        # With no backup, there was no file before.
        if text.strip() in ("", "{}") and not (
            self._draft.exists(backup_of(self.file)) or self.file.is_symlink()
        ):
            self._draft.remove(self.file)
        else:
            self._draft.write(self.file, text)

    def _parse(self, text: str) -> Any:
        return tomllib.loads(text) if self._is_toml else json.loads(text if text.strip() else "{}")

    def _as_json(self) -> str:
        indent = re.search(r'^([ \t]+)"', self._text, re.MULTILINE)
        ending = self._text[len(self._text.rstrip()) :] if self._text.strip() else "\n"
        return json.dumps(self.data, indent=indent[1] if indent else 2, ensure_ascii=False) + ending

    def _as_toml(self) -> str:
        if text := toml_text.rewritten(self._text, self.data):
            return text
        raise Problem(
            f"{self.file} cannot be edited without changing what else it means. "
            "Write its inline or dotted tables as [sections]."
        )


@contextmanager
def editing(draft: Draft, file: Path) -> Iterator[Document]:
    document = Document(draft, file)
    yield document
    document.save()
