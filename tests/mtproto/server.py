"""The server: its keys, its faults, and the way from a request to its answer."""

import asyncio
import os
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

from telethon import functions, types
from telethon.crypto import AuthKey
from telethon.sessions import StringSession

from openarms.telegram import account_file

from . import shapes
from .files import Files
from .signing_in import API_HASH, API_ID, SigningIn
from .topics import Topics
from .wire import Connection, Key, RpcError

HOST = "127.0.0.1"
WRAPPERS = (
    functions.InvokeWithLayerRequest,
    functions.InitConnectionRequest,
    functions.InvokeWithoutUpdatesRequest,
)
# What Telethon asks of its own accord. A fault that names no request passes these by.
HOUSEKEEPING = {
    f"{name}Request"
    for name in ("GetConfig", "GetUsers", "GetState", "GetDifference", "GetChannelDifference")
}


def _full(name):
    return name and name.removesuffix("Request") + "Request"


class Server:
    """Requests go by Telethon's names, such as GetForumTopicsRequest. A fault may leave off "Request"."""

    def __init__(self, forum, spool):
        self.forum = forum
        self.port = 0
        self.requests = []
        self.connections = set()
        self.bugs = []

        self.page_size = 100  # Telegram may send fewer than were asked for.
        self.other_chats = 0  # How many come before the forum in the account's chat list.
        self.archived = False
        self.member = True
        self.admin = True
        self.password = ""
        self.qr_seconds = 30
        # Where Telegram's behaviour is not known, a test can have it either way.
        self.general_is_a_thread = True
        self.refuses_repeats = False
        self.strays_to_general = False

        self._keys = {}
        self._faults = []
        self._signing_in = SigningIn(self)
        topics = Topics(self)
        self._parts = (self, topics, Files(self, topics, spool))

    def session(self, *, authorized=False):
        """A session string for a new key. It always holds this server's address."""
        key = Key(os.urandom(256), authorized)
        self._keys[key.id] = key
        session = StringSession()
        session.set_dc(shapes.DC, HOST, self.port)
        session.auth_key = AuthKey(key.secret)
        return session.save()

    def log_in(self, home):
        owner, session = self.forum.owner, self.session(authorized=True)
        account_file.save(home, account_file.Login(API_ID, API_HASH, session, owner.id, owner.first_name))

    @property
    def logins(self):
        return sum(key.authorized for key in self._keys.values())

    def scan(self, url):
        self._signing_in.scan(url)

    def revoke(self):
        """As the person does under Settings > Devices."""
        for key in self._keys.values():
            key.authorized = False

    def forget_keys(self):
        self._keys.clear()

    def flood(self, seconds, request_name=None, *, after=0):
        self.fail(f"FLOOD_WAIT_{seconds}", request_name, code=420, after=after)

    def fail(self, error, request_name=None, *, code=400, after=0):
        self.intercept(request_name, lambda answer: types.RpcError(code, error), after=after)

    def hang(self, request_name=None, *, after=0):
        self.intercept(request_name, lambda answer: None, after=after)

    def drop(self, request_name=None, *, after_effect=False, after=0):
        def dropped(answer):
            if after_effect:
                answer()
            self.drop_connections()

        self.intercept(request_name, dropped, after=after)

    def intercept(self, request_name, fault, *, after=0):
        """Once, `after` such requests have passed, reply with `fault(answer)`, or not at all for None."""
        self._faults.append([_full(request_name), fault, after])

    def drop_connections(self):
        for connection in self.connections:
            connection.drop()

    async def serve(self, reader, writer):
        connection = Connection(reader, writer, self._keys)
        self.connections.add(connection)
        try:
            while True:
                for message_id, request in await connection.receive():
                    self._take(connection, message_id, request)
                self.forum.changed.notify()
        except (asyncio.IncompleteReadError, ConnectionError):
            pass
        except Exception as bug:
            self.bugs.append(bug)
        finally:
            self.connections.discard(connection)
            connection.drop()
            self.forum.changed.notify()

    def _take(self, connection, message_id, request):
        if isinstance(request, types.MsgsAck):
            return
        if isinstance(request, functions.PingRequest):
            connection.send(bytes(types.Pong(message_id, request.ping_id)))
            return
        while isinstance(request, WRAPPERS):
            connection.key.introduced |= isinstance(request, functions.InitConnectionRequest)
            request = request.query
        name = type(request).__name__
        self.requests.append(name)
        result = self._fault_for(name)(
            lambda: self._answer(connection, name.removesuffix("Request"), request)
        )
        if result is not None:
            connection.answer(message_id, result)

    def _fault_for(self, name):
        for entry in self._faults:
            wanted, fault, after = entry
            if name == wanted or (wanted is None and name not in HOUSEKEEPING):
                if not after:
                    self._faults.remove(entry)
                    return fault
                entry[2] -= 1
        return lambda answer: answer()

    def _answer(self, connection, name, request):
        try:
            if not connection.key.introduced:
                raise RpcError("CONNECTION_NOT_INITED")
            if hasattr(self._signing_in, name):
                return getattr(self._signing_in, name)(request, connection)
            if name != "GetConfig" and not connection.key.authorized:
                raise RpcError(
                    "SESSION_PASSWORD_NEEDED" if connection.key.needs_password else "AUTH_KEY_UNREGISTERED",
                    401,
                )
            if name == "LogOut":
                connection.key.authorized = False
                return types.auth.LoggedOut()
            for part in self._parts:
                if hasattr(part, name):
                    return getattr(part, name)(request)
            raise NotImplementedError(f"the MTProto stand-in does not model {name}")
        except RpcError as error:
            return types.RpcError(error.code, error.name)

    def GetConfig(self, request):
        now, here = shapes.date(time.time()), [types.DcOption(shapes.DC, HOST, self.port)]
        return types.Config(now, now, False, shapes.DC, here, "", *(1,) * 21, "", 1024, 4096, shapes.DC)

    def GetUsers(self, request):
        return [shapes.user(self.forum, self.forum.owner)]

    def GetState(self, request):
        return types.updates.State(1, 0, shapes.date(time.time()), 0, 0)

    def GetDifference(self, request):
        return types.updates.DifferenceEmpty(shapes.date(time.time()), 0)

    def GetChannelDifference(self, request):
        return types.updates.ChannelDifferenceEmpty(request.pts, final=True)


@asynccontextmanager
async def serve_mtproto(forum):
    with tempfile.TemporaryDirectory(prefix="mtproto-") as spool:
        server, serving = Server(forum, Path(spool)), []

        def accept(reader, writer):
            serving.append(asyncio.create_task(server.serve(reader, writer)))

        listener = await asyncio.start_server(accept, HOST, 0)
        server.port = listener.sockets[0].getsockname()[1]
        try:
            yield server
        finally:
            listener.close()
            for task in serving:
                task.cancel()
            await asyncio.gather(*serving, return_exceptions=True)
            if server.bugs:
                raise server.bugs[0]
