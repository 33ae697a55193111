"""Puts the OpenArms plugin into a Hermes home, or takes it out, leaving the rest of that home as it was."""

import io
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import openarms
from openarms.errors import Problem
from openarms.home import BRIDGES, user_home
from openarms.runner import Runner

NAME = "openarms"
_PACKAGE = Path(openarms.__file__).parent
# Tells a Hermes that has no environment where OpenArms is.
_HOME_FILE = Path("relay", "home")
# The indents of a mapping, of a list's entries and of their dashes.
_STYLES = ((2, 2, 0), (2, 4, 2), (4, 2, 0), (4, 4, 2), (4, 6, 4))


@dataclass(frozen=True, slots=True)
class Status:
    installed: bool
    enabled: bool
    up_to_date: bool


def home_of(runner: Runner, command: Sequence[str], environment: Mapping[str, str]) -> Path:
    """The folder from which this command will load its plugins, by Hermes's own rules for profiles."""
    home = Path(environment.get("HERMES_HOME") or Path(user_home(environment), ".hermes"))
    in_profile = home.parent.name == "profiles"
    root = home.parent.parent if in_profile else home
    words = [part for word in command for part in word.split("=", 1)]
    profile = next((value for flag, value in pairwise(words) if flag in ("-p", "--profile")), None)
    if profile is None and in_profile:
        return home
    profile = (profile or runner.read(root / "active_profile") or "").strip().lower()
    if profile in ("", "default"):
        return root
    if not runner.is_folder(root / "profiles" / profile):
        raise Problem(f"Hermes has no profile “{profile}”")
    return root / "profiles" / profile


def install(runner: Runner, home: Path, openarms_home: Path) -> None:
    folder = _folder(home)
    for name, text in ({_HOME_FILE: str(openarms_home)} | _files()).items():
        if runner.read(folder / name) != text:
            runner.write(folder / name, text, mode=0o644)
    _edit_config(runner, home, _enable, backup="before-openarms")


def uninstall(runner: Runner, home: Path) -> None:
    _edit_config(runner, home, _disable, backup="with-openarms")
    if runner.is_folder(_folder(home)):
        shutil.rmtree(_folder(home))


def status(runner: Runner, home: Path) -> Status:
    folder, file = _folder(home), _config_file(home)
    config = _parse(file, runner.read(file) or "")
    return Status(
        installed=runner.exists(folder / "plugin.yaml"),
        enabled=NAME in _listed(config, "enabled") and NAME not in _listed(config, "disabled"),
        up_to_date=runner.exists(folder / _HOME_FILE)
        and all(runner.read(folder / name) == text for name, text in _files().items()),
    )


def _folder(home: Path) -> Path:
    return home / "plugins" / NAME


def _config_file(home: Path) -> Path:
    return (home / "config.yaml").resolve()


def _files() -> dict[Path, str]:
    """Each comes before what imports it, for a Hermes that starts while they are being written."""
    return {
        target / file.name: file.read_text(encoding="utf-8")
        for source, target in ((_PACKAGE / "relay", Path("relay")), (BRIDGES / "hermes", Path()))
        for file in sorted(source.iterdir(), key=lambda file: file.name == "__init__.py")
        if file.suffix in (".py", ".yaml")
    }


def _listed(config: Any, key: str) -> list[str]:
    return (config.get("plugins") or {}).get(key) or []


def _enable(file: Path, text: str) -> str:
    config = _parse(file, text)
    if NAME in _listed(config, "disabled"):
        raise Problem(f"{file} lists “{NAME}” under plugins.disabled")
    if NAME in _listed(config, "enabled"):
        return text
    if not config:
        comments = "".join(f"{line}\n" for line in text.splitlines() if line.lstrip().startswith("#"))
        return f"{comments}plugins:\n  enabled:\n  - {NAME}\n"
    dump = _writer_for(config, text)
    plugins = config["plugins"] = config.get("plugins") or {}
    plugins["enabled"] = _listed(config, "enabled")
    # At the front, since the comments that follow a list are held by its last entry.
    plugins["enabled"].insert(0, NAME)
    return dump(config)


def _disable(file: Path, text: str) -> str:
    config = _parse(file, text)
    enabled: Any = _listed(config, "enabled")
    if NAME not in enabled:
        return text
    if enabled.fa.flow_style():
        dump = _writer_for(config, text)
        enabled.remove(NAME)
        return dump(config)
    # As a line of text, or the comments that follow the entry would go with it.
    lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", text)
    del lines[enabled.lc.item(enabled.index(NAME))[0]]
    return _disable(file, "".join(lines))


def _edit_config(runner: Runner, home: Path, change: Callable[[Path, str], str], *, backup: str) -> None:
    # `hermes plugins enable` rewrites the file from its values, which drops the user's comments.
    file = _config_file(home)
    before = runner.read(file) or ""
    if (after := change(file, before)) != before:
        if before:
            runner.write(file.with_name(f"{file.name}.{backup}"), before)
        runner.write(file, after)


def _yaml() -> Any:
    from ruamel.yaml import YAML

    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 4096
    return yaml


def _parse(file: Path, text: str) -> Any:
    from ruamel.yaml.error import YAMLError

    try:
        config = _yaml().load(text) or {}
        if not all(isinstance(_listed(config, key), list) for key in ("enabled", "disabled")):
            raise TypeError
    except (YAMLError, AttributeError, TypeError) as error:
        raise Problem(f"{file} could not be understood ({type(error).__name__})") from error
    return config


def _writer_for(config: Any, text: str) -> Callable[[Any], str]:
    """Writes in whichever style changes the fewest lines of this text."""

    def dump(style: tuple[int, int, int], config: Any) -> str:
        yaml, written = _yaml(), io.StringIO()
        yaml.indent(*style)
        yaml.dump(config, written)
        return written.getvalue()

    lines = set(text.splitlines())
    return partial(dump, min(_STYLES, key=lambda style: len(lines - set(dump(style, config).splitlines()))))
