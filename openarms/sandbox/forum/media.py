"""The files in messages. One that came as a path stays on disk, and is read only when asked for."""

from __future__ import annotations

import mimetypes
import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

Source = bytes | Path
DocumentKind = Literal["document", "voice", "audio", "video", "sticker"]

CHUNK_BYTES = 256 * 1024


class Format(NamedTuple):
    folder: str
    suffix: str
    mime_type: str


FORMATS = {
    "photo": Format("photos", ".jpg", "image/jpeg"),
    "document": Format("documents", "", "application/octet-stream"),
    "voice": Format("voice", ".oga", "audio/ogg"),
    "audio": Format("music", ".mp3", "audio/mpeg"),
    "video": Format("videos", ".mp4", "video/mp4"),
    "sticker": Format("stickers", ".webp", "image/webp"),
}


def open_source(source: Source) -> BinaryIO:
    return source.open("rb") if isinstance(source, Path) else BytesIO(source)


class _Stored:
    source: Source
    unique_id: str

    @property
    def file_id(self) -> str:
        return f"local-file-{self.unique_id}"

    @property
    def path(self) -> Path | None:
        return self.source if isinstance(self.source, Path) else None

    @property
    def size(self) -> int:
        return self.source.stat().st_size if isinstance(self.source, Path) else len(self.source)

    @property
    def content(self) -> bytes:
        return self.source.read_bytes() if isinstance(self.source, Path) else self.source

    async def chunks(self) -> AsyncIterator[bytes]:
        with open_source(self.source) as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk


def _new_id() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True)
class Document(_Stored):
    """Any file but a photo. As in Telegram's own protocol, a voice note or a sticker is a kind of it."""

    name: str
    source: Source = field(repr=False)
    kind: DocumentKind = "document"
    unique_id: str = field(default_factory=_new_id, compare=False, repr=False)

    @property
    def mime_type(self) -> str:
        return mimetypes.guess_type(self.name)[0] or FORMATS[self.kind].mime_type


@dataclass(frozen=True)
class Photo(_Stored):
    source: Source = field(repr=False)
    width: int
    height: int
    mime_type: str
    smaller: tuple[Photo, ...] = field(default=(), repr=False)
    unique_id: str = field(default_factory=_new_id, compare=False, repr=False)


Media = Document | Photo


def files_of(media: Media) -> tuple[Media, ...]:
    """Each size of a photo is a file of its own; the largest is last."""
    return (*media.smaller, media) if isinstance(media, Photo) else (media,)
