"""Puts the OpenArms plugin into a Hermes home and enables it, leaving the rest of that home as it was."""

import io
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import openarms
from openarms.errors import Problem
from openarms.runner import Runner

NAME = "openarms"
_PACKAGE = Path(openarms.__file__).parent
# A wheel carries bridges/ inside the package. In a checkout it lies beside it.
_BRIDGES = _PACKAGE / "bridges" if (_PACKAGE / "bridges").is_dir() else _PACKAGE.parent / "bridges"


def home_of(runner: Runner, command: Sequence[str], environment: Mapping[str, str]) -> Path:
    """The folder from which this command will load its plugins, by Hermes's own rules for profiles."""
    home = Path(environment.get("HERMES_HOME") or Path(environment.get("HOME") or Path.home(), ".hermes"))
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


def install(runner: Runner, home: Path) -> None:
    folder = home / "plugins" / NAME
    for source, target in ((_BRIDGES / "hermes", folder), (_PACKAGE / "relay", folder / "relay")):
        for file in source.iterdir():
            if file.suffix in (".py", ".yaml"):
                runner.write(target / file.name, file.read_text(encoding="utf-8"), mode=0o644)
    _enable(runner, (home / "config.yaml").resolve())


def _enable(runner: Runner, file: Path) -> None:
    # `hermes plugins enable` rewrites the file from its values, which drops the user's comments.
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 4096
    before = runner.read(file) or ""
    try:
        loaded = yaml.load(before)
        config = loaded or {}
        plugins = config["plugins"] = config.get("plugins") or {}
        if NAME in (plugins.get("disabled") or ()):
            raise Problem(f"{file} lists “{NAME}” under plugins.disabled")
        enabled = plugins["enabled"] = plugins.get("enabled") or []
        if NAME in enabled:
            return
        enabled.append(NAME)
    except (YAMLError, AttributeError, TypeError) as error:
        raise Problem(f"{file} could not be understood ({type(error).__name__})") from error
    after = io.StringIO()
    if loaded is None and before:
        after.write(before.rstrip("\n") + "\n")  # Nothing but comments.
    yaml.dump(config, after)
    if before:
        runner.write(file.with_name(f"{file.name}.before-openarms"), before)
    runner.write(file, after.getvalue())
