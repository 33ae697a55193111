"""Files that the PM attaches to a card. They are copied at once, so the worker gets what was meant."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from openarms.core.step import Refusal
from openarms.home import Home
from openarms.runner import Runner

MAX_BYTES = 50 << 20


def keep(runner: Runner, home: Home, name: str, folders: Sequence[str]) -> str:
    """The path of the copy. A relative name is looked for in each of the folders."""
    places = [Path(folder, os.path.expanduser(name)).resolve() for folder in folders]
    if not (source := next((place for place in places if place.is_file()), None)):
        raise Refusal(f"Nothing was done. “{name}” is not a file. Give its full path.")
    if source.is_relative_to(home.credentials.resolve()):
        raise Refusal(f"Nothing was done. “{name}” holds OpenArms's own secrets, and cannot be attached.")
    try:
        content = runner.read_bytes(source, MAX_BYTES)
        if content is None:
            raise Refusal(f"Nothing was done. “{name}” is over 50 MiB. Give its path in the instructions.")
        copy = home.attachments / hashlib.sha256(content).hexdigest()[:16] / Path(name).name
        runner.write(copy, content, mode=0o400)
    except OSError as error:
        raise Refusal(f"Nothing was done. “{name}” could not be copied: {error.strerror}.") from None
    return str(copy)
