"""The demo's story for a repository that it does not know: three pages about it, in a folder of their own."""

import subprocess
from collections import Counter
from pathlib import PurePath

from openarms.sandbox.story import Story, Task, Try

FOLDER = "openarms-demo"
_LINES = 20


def _git(*arguments: str) -> list[str]:
    return subprocess.check_output(["git", *arguments], encoding="utf-8", errors="replace").splitlines()


def _page(name: str, lines: list[str]) -> dict[str, str]:
    return {
        f"{FOLDER}/{name}.md": f"# {name.title()}\n\n" + "".join(f"- {line}\n" for line in lines[:_LINES])
    }


def _layout() -> dict[str, str]:
    return _page("layout", _git("ls-tree", "--name-only", "HEAD"))


def _file_types() -> dict[str, str]:
    counts = Counter(PurePath(path.strip('"')).suffix or "no extension" for path in _git("ls-files"))
    return _page("types", [f"{suffix}: {count}" for suffix, count in counts.most_common()])


def _history() -> dict[str, str]:
    return _page("history", _git("log", f"-{_LINES}", "--format=%as %s"))


STORY = Story(
    "Project",
    f"Describe this repository in {FOLDER}/: its layout first, and then its file types and its history.",
    Task(
        "Describe the layout",
        "layout",
        "List what is at the top of the project.",
        f"{FOLDER}/layout.md",
        (Try("The layout is written up.", dict), Try("The layout is now really written up.", _layout)),
    ),
    (
        Task(
            "Count the file types",
            "types",
            "Count the tracked files by extension.",
            f"{FOLDER}/types.md",
            (Try("The files are counted by extension.", _file_types),),
        ),
        Task(
            "Sum up the history",
            "history",
            "List the latest commits.",
            f"{FOLDER}/history.md",
            (Try("The latest commits are listed.", _history),),
        ),
    ),
    "Write the file that the card asks for.",
)
