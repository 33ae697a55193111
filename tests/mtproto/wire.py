"""TCP-full framing and MTProto 2.0 encryption, from the server's side."""

import os
import struct
import time
from dataclasses import dataclass
from hashlib import sha1, sha256
from zlib import crc32

import cryptg
from telethon.extensions import BinaryReader
from telethon.tl.core import GzipPacked, MessageContainer

RPC_RESULT = 0xF35C6D01
VECTOR = 0x1CB5C415
BOOLS = {True: 0x997275B5, False: 0xBC799737}


class RpcError(Exception):
    def __init__(self, name, code=400):
        self.name, self.code = name, code


@dataclass(eq=False)
class Key:
    secret: bytes
    authorized: bool = False
    introduced: bool = False
    needs_password: bool = False
    scanned: bool = False

    @property
    def id(self):
        return sha1(self.secret).digest()[-8:]

    def digest(self, plain, shift):
        return sha256(self.secret[88 + shift : 120 + shift] + plain).digest()[8:24]

    def cipher(self, digest, shift):
        """`shift` is 0 for what the client sends, and 8 for what the server sends."""
        a = sha256(digest + self.secret[shift : 36 + shift]).digest()
        b = sha256(self.secret[40 + shift : 76 + shift] + digest).digest()
        return a[:8] + b[8:24] + a[24:], b[:8] + a[8:24] + b[24:]


class Connection:
    def __init__(self, reader, writer, keys):
        self.key = None
        self._reader, self._writer, self._keys = reader, writer, keys
        self._session = b""
        self._sent = self._last_id = 0

    async def receive(self):
        """The (message id, request) pairs of the next packet."""
        head = await self._reader.readexactly(8)
        rest = await self._reader.readexactly(int.from_bytes(head[:4], "little") - 8)
        assert crc32(rest[:-4], crc32(head)) == int.from_bytes(rest[-4:], "little")
        self.key = self._keys.get(rest[:8])
        if self.key is None:
            self._frame(struct.pack("<i", -404))
            return []
        digest = rest[8:24]
        plain = cryptg.decrypt_ige(rest[24:-4], *self.key.cipher(digest, 0))
        assert self.key.digest(plain, 0) == digest
        self._session = plain[:16]
        message_id, _, length = struct.unpack_from("<qii", plain, 16)
        return list(_unpacked(message_id, BinaryReader(plain[32 : 32 + length]).tgread_object()))

    def answer(self, message_id, result):
        self.send(struct.pack("<Iq", RPC_RESULT, message_id) + _packed(result))

    def send(self, body):
        self._last_id = max(self._last_id + 4, int(time.time() * 2**32) & ~3 | 1)
        plain = self._session + struct.pack("<qii", self._last_id, 2 * self._sent + 1, len(body)) + body
        plain += os.urandom(12 + -(len(plain) + 12) % 16)
        digest = self.key.digest(plain, 8)
        self._frame(self.key.id + digest + cryptg.encrypt_ige(plain, *self.key.cipher(digest, 8)))

    def drop(self):
        self._writer.transport.abort()

    def _frame(self, payload):
        packet = struct.pack("<ii", len(payload) + 12, self._sent) + payload
        self._sent += 1
        self._writer.write(packet + struct.pack("<I", crc32(packet)))


def _unpacked(message_id, thing):
    if isinstance(thing, MessageContainer):
        for inner in thing.messages:
            yield from _unpacked(inner.msg_id, inner.obj)
    elif isinstance(thing, GzipPacked):
        yield from _unpacked(message_id, BinaryReader(thing.data).tgread_object())
    else:
        yield message_id, thing


def _packed(result):
    if isinstance(result, bool):
        return struct.pack("<I", BOOLS[result])
    if isinstance(result, list):
        return struct.pack("<Ii", VECTOR, len(result)) + b"".join(map(bytes, result))
    return bytes(result)
