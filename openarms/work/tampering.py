"""Which changes could make a check pass without the work being right. They are judged by path alone."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from openarms.core.card import Doubt, Touched
from openarms.core.fleet import Check

_TEST = re.compile(
    r"(^|/)(?i:tests?|__tests__|__snapshots__|spec|e2e|testdata)/"
    r"|(^|/)(?i:tests?[_.-])[^/]*$"
    r"|([_.-](?i:tests?|spec|cy)|[a-z0-9]Tests?|Spec)\.\w+$"
)
# Test runners load these by themselves, so even a new one can switch tests off.
_RUNNER_SETTINGS = re.compile(
    r"(^|/)(conftest\.py|sitecustomize\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.rspec|\.mocharc\.\w+"
    r"|(jest|vitest|playwright|karma)\.conf(ig)?\.\w+|phpunit\.xml(\.dist)?)$"
)
# The files from which a program takes what it is to run.
_READ_BY = {
    "make": ("Makefile", "makefile", "GNUmakefile", "*.mk"),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("Taskfile.y*ml",),
    "rake": ("Rakefile",),
    "npm npx yarn pnpm bun": ("package.json",),
    "deno": ("deno.json*",),
    "pytest tox hatch poe mypy": ("pyproject.toml", "setup.cfg", "mypy.ini", ".mypy.ini"),
    "ruff": ("pyproject.toml", "ruff.toml", ".ruff.toml"),
    "eslint": ("eslint.config.*", ".eslintrc*"),
    "tsc": ("tsconfig*.json",),
    "cargo": ("Cargo.toml", "config.toml"),
    "mvn mvnw": ("pom.xml",),
    "gradle gradlew": ("build.gradle*",),
    "ctest": ("CMakeLists.txt",),
}
# Programs that run what is named after them.
_RUNS_THE_REST = re.compile(
    r"(ba|da|z)?sh|\.|source|python[\d.]*|node|deno|bun|tsx|ruby|perl|php|pwsh|bats"
    r"|env|exec|time|timeout|nice|uv|poetry|pipenv|bundle|npx|go|run|if|then|else|do|!"
)


@dataclass(frozen=True, slots=True)
class FileChange:
    path: str
    existed: bool
    # Empty for a file that was deleted.
    digest: str


def find(
    changes: Iterable[FileChange], checks: Sequence[Check], protect: Sequence[str]
) -> tuple[Touched, ...]:
    """Paths and patterns start from the folder in which the checks run."""
    scripts = {script for check in checks for script in _scripts(check.command)}
    words = {posixpath.basename(word) for check in checks for word in re.findall(r"[\w./-]+", check.command)}
    settings = [name for tools, names in _READ_BY.items() if words & {*tools.split()} for name in names]
    guarded = [glob for pattern in protect for glob in (pattern, f"{pattern.rstrip('/')}/*")]
    found = []
    for change in changes:
        path, name = change.path, posixpath.basename(change.path)
        if path.startswith("../"):
            how = Doubt.OUTSIDE
        elif change.existed and _TEST.search(path):
            how = Doubt.TEST_EDITED if change.digest else Doubt.TEST_DELETED
        elif (
            path in scripts
            or (checks and _RUNNER_SETTINGS.search(path))
            or any(fnmatchcase(name, pattern) for pattern in settings)
            or any(fnmatchcase(path, pattern) for pattern in guarded)
        ):
            how = Doubt.CHECK_EDITED
        else:
            continue
        found.append(Touched(how, path, change.digest))
    return tuple(found)


def _scripts(command: str) -> Iterator[str]:
    """The files that a command line runs, as against those that it only looks at."""
    folder = "."
    for simple in re.split(r"[;&|()\n`]+", command):
        words = [word.strip("\"'") for word in re.findall(r"""\"[^"]*"|'[^']*'|\S+""", simple)]
        if words[:1] == ["cd"] and words[1:]:
            folder = posixpath.join(folder, words[1])
        for word in words:
            if word.startswith("-") or "=" in word or word[:1].isdigit():
                continue
            module = word.replace(".", "/")
            for path in (word, word.partition(" ")[0], f"{module}.py", f"{module}/__main__.py"):
                yield posixpath.normpath(posixpath.join(folder, path))
            if not _RUNS_THE_REST.fullmatch(posixpath.basename(word)):
                break
