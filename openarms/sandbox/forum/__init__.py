"""The local forum: a loopback stand-in for one Telegram forum, with a Bot API and a web page.

It imports nothing else from OpenArms, so it cannot share a mistake with the code that it checks.
"""

from .faults import Drop, Fail, Fault, Garbage, Hang
from .model import Call, Document, Message, Tap, Topic, User
from .server import Server, serve
from .state import Chat, Forum

__all__ = [
    "Call",
    "Chat",
    "Document",
    "Drop",
    "Fail",
    "Fault",
    "Forum",
    "Garbage",
    "Hang",
    "Message",
    "Server",
    "Tap",
    "Topic",
    "User",
    "serve",
]
