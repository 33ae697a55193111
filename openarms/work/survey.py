"""Names the content of a folder that is edited in place, without copying it or writing to it."""

import asyncio
import hashlib
import json
import os
import stat
import time
from pathlib import Path

from openarms.work.tampering import FileChange

MAX_FILES = 100_000
# A larger file is known by its size and times.
_READ_BYTES = 1 << 20
_SKIPPED = {".git", ".hg", "__pycache__", "node_modules", ".tox", ".DS_Store"}
# A folder that holds one of these is a cache or a virtual environment.
_NOT_WORK = {"CACHEDIR.TAG", "pyvenv.cfg"}
# A file's times move in steps, so they vouch for its content only once they are older than a step.
_SETTLED_SECONDS = 2

# Digests by path.
Survey = dict[str, str]


class Surveyor:
    def __init__(self, home: Path) -> None:
        self._home = str(home.resolve())
        self._known: dict[str, dict[tuple[int, int, int, int], str]] = {}

    async def survey(self, folder: str) -> Survey | None:
        """None if there are too many files."""
        return await asyncio.to_thread(self._walk, folder)

    def _walk(self, folder: str) -> Survey | None:
        paths: list[str] = []
        for current, folders, files in os.walk(folder):
            if current == self._home or (current != folder and _NOT_WORK.intersection(files)):
                folders.clear()
                continue
            folders[:] = [name for name in folders if name not in _SKIPPED]
            links = [name for name in folders if os.path.islink(os.path.join(current, name))]
            paths += [os.path.join(current, name) for name in (*files, *links) if name not in _SKIPPED]
            if len(paths) > MAX_FILES:
                return None
        earlier, known, survey = self._known.get(folder, {}), {}, {}
        start = len(os.path.join(folder, ""))
        for path in paths:
            try:
                facts = os.lstat(path)
            except OSError:
                continue
            signature = (facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns)
            digest = earlier.get(signature) or _digest(path, facts) or repr(signature)
            if time.time() - facts.st_ctime > _SETTLED_SECONDS:
                known[signature] = digest
            survey[os.fsencode(path[start:]).decode(errors="backslashreplace")] = digest
        self._known[folder] = known
        return survey


def _digest(path: str, facts: os.stat_result) -> str | None:
    try:
        if stat.S_ISLNK(facts.st_mode):
            content = os.fsencode(os.readlink(path))
        elif stat.S_ISREG(facts.st_mode) and facts.st_size <= _READ_BYTES:
            content = Path(path).read_bytes()
        else:
            return None
    except OSError:
        return None
    return hashlib.sha256(b"%o " % facts.st_mode + content).hexdigest()[:24]


def tree_of(survey: Survey | None) -> str:
    return "" if survey is None else hashlib.sha256(json.dumps(survey, sort_keys=True).encode()).hexdigest()


def compare(before: Survey, after: Survey) -> list[FileChange]:
    changed = (path for path in before.keys() | after.keys() if before.get(path) != after.get(path))
    return [FileChange(path, path in before, after.get(path, "")) for path in sorted(changed)]
