"""openarms-hook: an agent tells OpenArms what became of a turn.

A report is a file, renamed into the spool once it is whole, so it counts even while the daemon is
down. This runs twice a turn, and so imports next to nothing.
"""

# The socket module would double the start-up time of this program.
import _socket
import os
import sys
import time

from . import paths

KINDS = ("ready", "prompt", "answer", "error", "limit")
MAX_TEXT_BYTES = 1 << 20

_USAGE = """usage: openarms-hook ready|prompt|answer|error|limit

Run by an agent in an OpenArms seat, with plain UTF-8 on standard input.
  ready    it can take a turn (reads no input)
  prompt   the text it was just given
  answer   its final answer
  error    the turn failed, and why
  limit    it hit a usage limit; the reset time, if known"""


def report(kind: str, text: bytes = b"") -> None:
    home = paths.home()
    if kind == "ready" and not os.environ.get(paths.SEAT_KEY):
        _claim_pane()
        if not paths.seat_key():
            return  # Its pane may be adopted later.
    # The monotonic clock is shared by all processes and is never set back, so names sort by age.
    name = f"{time.monotonic_ns():020}-{os.urandom(8).hex()}"
    final = os.path.join(paths.spool(home), name)
    if len(text) > MAX_TEXT_BYTES and kind == "answer":
        with open(os.path.join(home, "state", f"answer-{name}.txt"), "wb") as kept:
            kept.write(text)
        kind, text = "error", os.fsencode(f"the answer is over 1 MiB, so it was left in {kept.name}")
    with open(final + ".part", "wb") as file:
        file.write(f"{kind} {paths.seat_key()}\n".encode() + text[:MAX_TEXT_BYTES])
        file.flush()
        os.fsync(file.fileno())
    os.rename(final + ".part", final)
    _wake(home)


def _claim_pane() -> None:
    """A pane is adopted only for the program that said it was ready, and only while that is in front."""
    if os.path.isdir(paths.panes(paths.home())):
        with open(paths.agent_file(paths.pane_file()), "w") as file:
            file.write(str(os.getpgrp()))


def _wake(home: str) -> None:
    connection = _socket.socket(_socket.AF_UNIX)
    connection.settimeout(1)
    try:
        connection.connect(paths.address(paths.socket(home)))
        connection.sendall(b'{"type":"req","id":"","method":"spool.wake"}\n')
    except OSError:
        pass  # The daemon reads the spool when it starts.
    finally:
        connection.close()


def main() -> None:
    arguments = sys.argv[1:]
    if arguments in (["-h"], ["--help"]):
        print(_USAGE)
        return
    if len(arguments) != 1 or arguments[0] not in KINDS:
        print(_USAGE, file=sys.stderr)
        sys.exit(2)
    if not paths.seat_key() and not (arguments[0] == "ready" and os.environ.get("TMUX_PANE")):
        sys.exit(f"openarms-hook: {paths.SEAT_KEY} is not set and no pane is adopted, so this is not a seat.")
    silent = arguments[0] == "ready" or sys.stdin.isatty()
    try:
        report(arguments[0], b"" if silent else sys.stdin.buffer.read())
    except OSError as error:
        sys.exit(f"openarms-hook: the report could not be saved: {error}")
