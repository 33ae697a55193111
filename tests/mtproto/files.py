"""Uploads, which are spooled to disk, and downloads. Each method in CamelCase answers that request."""

from collections import defaultdict

from telethon import types

from openarms.sandbox.forum import Document
from openarms.sandbox.forum.media import open_source
from openarms.sandbox.forum.text import MAX_CAPTION, utf16_length

from . import shapes
from .wire import RpcError

KIB, MIB = 1 << 10, 1 << 20
MAX_PART, MAX_PARTS, MAX_SMALL_FILE = 512 * KIB, 4000, 10 * MIB


class Files:
    def __init__(self, server, topics, spool):
        self._server, self._forum, self._topics, self._spool = server, server.forum, topics, spool
        self._sizes = defaultdict(dict)

    def SaveFilePart(self, request):
        return self._save(request, big=False)

    def SaveBigFilePart(self, request):
        if not 0 < request.file_total_parts <= MAX_PARTS:
            raise RpcError("FILE_PARTS_INVALID")
        return self._save(request, big=True)

    def SendMedia(self, request):
        self._topics.check(request.peer)
        if utf16_length(request.message) > MAX_CAPTION:
            raise RpcError("MEDIA_CAPTION_TOO_LONG")
        if request.entities or not getattr(request.media, "force_file", False):
            raise NotImplementedError("the MTProto stand-in sends only plain documents")
        return self._topics.once(request.random_id, lambda: self._post(request))

    def GetFile(self, request):
        offset, limit = request.offset, request.limit
        if offset % (4 * KIB):
            raise RpcError("OFFSET_INVALID")
        if limit % (4 * KIB) or MIB % limit or offset // MIB != (offset + limit - 1) // MIB:
            raise RpcError("LIMIT_INVALID")
        if (message := self._forum.message(request.location.id)) is None:
            raise RpcError("FILE_REFERENCE_EXPIRED")
        with open_source(message.media.source) as file:
            file.seek(offset)
            return types.upload.File(types.storage.FilePartial(), 0, file.read(limit))

    def _save(self, request, *, big):
        if not request.bytes:
            raise RpcError("FILE_PART_EMPTY")
        if len(request.bytes) > MAX_PART:
            raise RpcError("FILE_PART_TOO_BIG")
        if not 0 <= request.file_part < MAX_PARTS:
            raise RpcError("FILE_PART_INVALID")
        (self._spool / f"{request.file_id}.{request.file_part}").write_bytes(request.bytes)
        self._sizes[request.file_id, big][request.file_part] = len(request.bytes)
        return True

    def _post(self, request):
        topic = self._topic(request.reply_to)
        name = next(each.file_name for each in request.media.attributes if hasattr(each, "file_name"))
        message = self._forum.draft(self._forum.owner, topic, request.message.strip())
        message.media, message.silent = Document(name, self._joined(request.media.file)), bool(request.silent)
        self._forum.post(message)
        return message

    def _topic(self, reply):
        if reply is None:
            return None
        answered = self._forum.message(reply.reply_to_msg_id)
        topic = answered.topic if answered else reply.top_msg_id
        if topic in (None, shapes.GENERAL):
            return None
        if topic not in self._forum.topics:
            if self._server.strays_to_general:
                return None
            raise RpcError("TOPIC_DELETED")
        if self._forum.topics[topic].closed and not self._server.admin:
            raise RpcError("TOPIC_CLOSED", 406)
        return topic

    def _joined(self, file):
        big = isinstance(file, types.InputFileBig)
        sizes = self._sizes.pop((file.id, big), {})
        if missing := set(range(file.parts)) - sizes.keys():
            raise RpcError(f"FILE_PART_{min(missing)}_MISSING")
        if len(sizes) != file.parts or (not big and sum(sizes.values()) > MAX_SMALL_FILE):
            raise RpcError("FILE_PARTS_INVALID")
        full = {sizes[number] for number in range(file.parts - 1)}
        if len(full) > 1 or any(size % KIB or MAX_PART % size for size in full):
            raise RpcError("FILE_PART_SIZE_INVALID")
        joined = self._spool / str(file.id)
        with joined.open("wb") as whole:
            for number in range(file.parts):
                part = self._spool / f"{file.id}.{number}"
                whole.write(part.read_bytes())
                part.unlink()
        return joined
