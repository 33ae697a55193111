"""A loopback stand-in for Telegram's MTProto side, which shares its state with a local forum.

An unpatched TelegramClient runs against it over TCP. Its keys are shared in advance, since a key exchange
needs Telegram's private RSA key. Its rules follow Telegram's documentation, and were never compared with it.
"""

from .server import Server, serve_mtproto
from .signing_in import API_HASH, API_ID, CODE, PHONE

__all__ = ["API_HASH", "API_ID", "CODE", "PHONE", "Server", "serve_mtproto"]
