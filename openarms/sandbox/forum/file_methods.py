"""Downloads through the Bot API. A file has a path only once getFile has given it one."""

import re
from pathlib import PurePosixPath

from aiohttp import web

from . import shapes
from .media import FORMATS, Media, Photo
from .model import Json
from .refusals import bad_request
from .state import Forum

MAX_DOWNLOAD_BYTES = 20 * 1024 * 1024


def get_file(forum: Forum, params: Json) -> Json:
    if "file_id" not in params:
        raise bad_request("file_id not specified")
    if (media := forum.hub.files.get(params["file_id"])) is None:
        raise bad_request("invalid file_id")
    if media.size > MAX_DOWNLOAD_BYTES:
        raise bad_request("file is too big")
    path = _path(media)
    forum.file_paths[path] = media
    return shapes.file(media) | {"file_path": path}


def streamed(media: Media, headers: dict[str, str]) -> web.Response:
    headers = {"Content-Type": "application/octet-stream", "Content-Length": str(media.size)} | headers
    return web.Response(body=media.chunks(), headers=headers)


def _path(media: Media) -> str:
    """Of the sender's name for a file, Telegram keeps only the suffix."""
    kind, suffix = (
        ("photo", "") if isinstance(media, Photo) else (media.kind, PurePosixPath(media.name).suffix)
    )
    if not re.fullmatch(r"\.[A-Za-z0-9]{1,16}", suffix):
        suffix = FORMATS[kind].suffix
    return f"{FORMATS[kind].folder}/file_{media.unique_id}{suffix}"
