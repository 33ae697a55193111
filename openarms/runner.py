"""Everything that touches a seat's machine goes through a runner: programs and files."""

import asyncio
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# Standard input is a pipe that the daemon holds open. When it closes, however the daemon ended, the
# program's whole process group goes too.
_TETHER = 'exec 3<&0 </dev/null; ( (cat <&3; kill -s KILL 0) >/dev/null 2>&1 & ); exec "$@" 3<&-'
# How long to read on after the exit, in case a process that left the group holds the pipe.
_DRAIN_SECONDS = 1
_ERROR_BYTES = 4000


@dataclass(frozen=True, slots=True)
class Finished:
    # None when it ran out of time. Death by a signal is 128 and the signal's number, as in a shell.
    exit_code: int | None
    # Standard output and error together. Past the limit, the start and the end are kept.
    output: str
    # Standard error, if it was asked for apart.
    errors: str = ""


class _Capture(asyncio.SubprocessProtocol):
    def __init__(self, limit: int, pipes: set[int]) -> None:
        self._pipes = pipes
        self._head, self._tail = bytearray(), bytearray()
        self._head_limit, self._tail_limit = limit // 4, limit - limit // 4
        self._size = 0
        self.errors = bytearray()
        self.exited, self.drained = asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.errors += data
            del self.errors[:-_ERROR_BYTES]
            return
        self._size += len(data)
        room = self._head_limit - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[: -self._tail_limit]

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._pipes.discard(fd)
        if not self._pipes:
            self.drained.set()

    def process_exited(self) -> None:
        self.exited.set()

    def text(self) -> str:
        left_out = self._size - len(self._head) - len(self._tail)
        gap = f"\n[{left_out} bytes left out]\n".encode() if left_out else b""
        return (self._head + gap + self._tail).decode(errors="replace")


class Runner:
    """This machine. Programs get `environment` and nothing else."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.environment = dict(environment)

    async def run(
        self,
        command: Sequence[str],
        *,
        cwd: Path | str = "/",
        timeout: float | None,
        output_limit: int = 1 << 20,
        tethered: bool = False,
        errors_apart: bool = False,
        variables: Mapping[str, str] | None = None,
    ) -> Finished:
        """Run a program in a process group of its own. A `tethered` one cannot outlive the daemon."""
        transport, capture = await asyncio.get_running_loop().subprocess_exec(
            lambda: _Capture(output_limit, {1, 2} if errors_apart else {1}),
            *(("/bin/sh", "-c", _TETHER, "sh") if tethered else ()),
            *command,
            stdin=subprocess.PIPE if tethered else subprocess.DEVNULL,
            stderr=subprocess.PIPE if errors_apart else subprocess.STDOUT,
            cwd=cwd,
            env={**self.environment, **(variables or {})},
            start_new_session=True,
        )
        try:
            await _within(timeout, capture.exited)
            code = transport.get_returncode()
        finally:
            if tethered or not capture.exited.is_set():
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(transport.get_pid(), signal.SIGKILL)
            await capture.exited.wait()
            await _within(_DRAIN_SECONDS, capture.drained)
            transport.close()
        code = 128 - code if code and code < 0 else code
        return Finished(code, capture.text(), capture.errors.decode(errors="replace"))

    def write(self, path: Path, content: str | bytes, mode: int = 0o600) -> None:
        """A reader sees the old file or the new one, never a part."""
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
            file.write(content.encode() if isinstance(content, str) else content)
            os.fchmod(file.fileno(), mode)
        os.replace(file.name, path)

    def read(self, path: Path) -> str | None:
        return path.read_bytes().decode("utf-8-sig") if path.exists() else None

    def read_bytes(self, path: Path, limit: int) -> bytes | None:
        """None if there is more than `limit`."""
        return path.read_bytes() if path.stat().st_size <= limit else None

    def read_end(self, path: Path, limit: int) -> bytes:
        """Nothing, if it is not a file."""
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - limit))
            return file.read(limit)

    def make_folder(self, path: Path) -> None:
        path.mkdir(parents=True, exist_ok=True)

    def link_entries(self, source: Path, mirror: Path, *, but: Sequence[str]) -> None:
        """Link to each entry of a folder. What a program has since put in a link's place stays."""
        self.make_folder(mirror)
        for name in self.names_in(mirror):
            if (mirror / name).is_symlink():
                (mirror / name).unlink()
        for name in self.names_in(source):
            if name not in but and not (mirror / name).exists():
                (mirror / name).symlink_to(source / name)

    def exists(self, path: Path | str) -> bool:
        return os.path.exists(path)

    def signature(self, path: Path) -> str:
        """Changes when the file does. Empty if there is none."""
        with suppress(OSError):
            facts = path.lstat()
            return f"{facts.st_mode} {facts.st_size} {facts.st_mtime_ns}"
        return ""

    def names_in(self, folder: Path) -> list[str]:
        return sorted(os.listdir(folder)) if folder.is_dir() else []

    def is_folder(self, path: Path | str) -> bool:
        return os.path.isdir(path)

    def can_run(self, program: str, *, cwd: Path | str = "/", path: str | None = None) -> bool:
        program = os.path.join(cwd, program) if os.sep in program else program
        return shutil.which(program, path=path or self.environment.get("PATH")) is not None


async def _within(seconds: float | None, event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
