"""Changes to a user's files. None is made until all have been worked out, so a refusal leaves no trace."""

import codecs
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from openarms.errors import Problem
from openarms.runner import Runner

_BACKUP_SUFFIXES = (".before-openarms", ".with-openarms")


def backup_of(file: Path) -> Path:
    return file.with_name(file.name + _BACKUP_SUFFIXES[0])


class Draft(Runner):
    """A runner that holds back its writes. Its texts have LF and no BOM, and a user's file keeps its own."""

    def __init__(self, runner: Runner, own_folder: Path | None) -> None:
        super().__init__(runner.environment)
        self._runner = runner
        self._own_folder = own_folder
        # None removes the path.
        self._pending: dict[Path, tuple[bytes, int] | None] = {}

    def read(self, path: Path) -> str | None:
        if (content := self._stored(path)) is None:
            return None
        try:
            text = content.decode()
        except UnicodeDecodeError:
            raise Problem(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        return text if self._is_own(path) else text.removeprefix("\ufeff").replace("\r\n", "\n")

    def write(self, path: Path, content: str | bytes, mode: int = 0o600) -> None:
        # Hermes's installer offers a backup of its own, which would replace the first.
        if path.suffix in _BACKUP_SUFFIXES:
            return
        # Half a surrogate pair can only have come from an escape in JSON, and goes back as one.
        new = content.encode(errors="backslashreplace") if isinstance(content, str) else content
        old = self._stored(path)
        if old and not self._is_own(path):
            if 2 * old.count(b"\r\n") > old.count(b"\n"):
                new = new.replace(b"\n", b"\r\n")
            if old.startswith(codecs.BOM_UTF8):
                new = codecs.BOM_UTF8 + new
        if new != old:
            self._pending[path] = new, mode

    def remove(self, path: Path) -> None:
        if self.exists(path):
            self._pending[path] = None

    def is_folder(self, path: Path | str) -> bool:
        return Path(path) not in self._pending and super().is_folder(path)

    @property
    def changed(self) -> list[Path]:
        return list(self._pending)

    def commit(self, *, back_up: bool) -> list[Path]:
        """Returns the backups that it made. One that exists is never replaced."""
        backups = []
        for path, change in self._pending.items():
            with _naming(path, "changed"):
                if change is None:
                    self._delete(path)
                    continue
                (content, mode), old = change, self._stored(path)
                if old is not None:
                    mode = stat.S_IMODE(path.stat().st_mode)
                    if back_up and not self._is_own(path) and not self.exists(backup_of(path)):
                        self._runner.write(backup_of(path), old, mode)
                        backups.append(backup_of(path))
                self._runner.write(Path(os.path.realpath(path)), content, mode)
        return backups

    def _delete(self, path: Path) -> None:
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        for folder in filter(self._is_own, path.parents):
            with suppress(OSError):  # It still holds something.
                folder.rmdir()

    def _is_own(self, path: Path) -> bool:
        return self._own_folder is not None and path.is_relative_to(self._own_folder)

    def _stored(self, path: Path) -> bytes | None:
        with _naming(path, "read"), suppress(FileNotFoundError):
            return path.read_bytes()
        return None


@contextmanager
def _naming(path: Path, verb: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Problem(f"{path} cannot be {verb}: {error.strerror or error}.") from None
