"""The text of a turn. Whatever it holds stays text: it cannot end the paste, press a key or, behind
its header, start a CLI's `/` or `!` command.
"""

from openarms.core.desk import HEADER_START
from openarms.core.model import Run, Session
from openarms.plain_text import without_controls

MAX_PASTE_BYTES = 64 << 10

# The header is always pasted, so it can hold neither its own syntax nor a CLI's @ references.
_HEADER_SYNTAX = str.maketrans("[]|@", "()/ ")
_MAX_LABEL = 64


def header(run: Run, asked_in: Session) -> str:
    thread = asked_in.place and asked_in.place.thread
    topic = asked_in.title or (f"no. {thread}" if thread else "General")
    return f"{HEADER_START}topic: {_label(topic)} | from: {_label(run.sender)} | turn: {run.turn_id}]"


def bracketed(text: str) -> str:
    # Not left to `paste-buffer -p`, which omits the brackets in the moments when a CLI is printing.
    return f"\x1b[200~{text}\x1b[201~"


def _label(text: str) -> str:
    return " ".join(without_controls(text).translate(_HEADER_SYNTAX).split())[:_MAX_LABEL]
