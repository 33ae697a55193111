"""Logging in by a QR code or a phone code, and the server's half of the two-step password's SRP."""

import base64
import os
import secrets
import time
from hashlib import pbkdf2_hmac, sha256

from telethon import types

from . import shapes
from .wire import RpcError

API_ID = 4_815_162
API_HASH = "0f1e2d3c4b5a69788796a5b4c3d2e1f0"
PHONE = "9996621234"  # From the range that Telegram keeps for tests.
CODE = "27182"

# Telegram's published prime. A client takes seconds to check any other.
PRIME = int(
    "c71caeb9c6b1c9048e6c522f70f13f73980d40238e3e21c14934d037563d930f48198a0aa7c14058229493"
    "d22530f4dbfa336f6e0ac925139543aed44cce7c3720fd51f69458705ac68cd4fe6b6b13abdc9746512969"
    "328454f18faf8c595f642477fe96bb2a941d5bcd1d4ac8cc49880708fa9b378e3c4f3a9060bee67cf9a4a4"
    "a695811051907e162753b56b0f6b410dba74d8a84b2a14b3144e0ef1284754fd17ed950d5965b4b9dd4658"
    "2db1178d169c6bc465b0d6ff9ca3928fef5b9ae4e418fc15e83ebea0f87fa9ff5eed70050ded2849f47bf9"
    "59d956850ce929851f0d8115f635b105ee2e4e15d04b2454bf6f4fadf034b10403119cd8e3b92fcc5b",
    16,
)
GENERATOR = 3
SALTS = (b"the first salt", b"the second salt")


def _hash(*parts):
    return sha256(b"".join(each.to_bytes(256) if isinstance(each, int) else each for each in parts)).digest()


class SigningIn:
    """Each public method in CamelCase answers the request of that name, with no login needed."""

    def __init__(self, server):
        self._server = server
        self._tokens = {}
        self._srp = None

    def scan(self, url):
        text = url.removeprefix("tg://login?token=")
        connection = self._tokens.pop(base64.urlsafe_b64decode(text + "=" * (-len(text) % 4)))
        connection.key.scanned = True
        connection.send(bytes(types.UpdateShort(types.UpdateLoginToken(), shapes.date(time.time()))))

    def ExportLoginToken(self, request, connection):
        self._check_app(request)
        if connection.key.scanned:
            return types.auth.LoginTokenSuccess(self._first_step_done(connection.key))
        token = os.urandom(32)
        self._tokens = {token: connection}
        return types.auth.LoginToken(shapes.date(time.time() + self._server.qr_seconds), token)

    def SendCode(self, request, connection):
        self._check_app(request)
        if request.phone_number != PHONE:
            raise RpcError("PHONE_NUMBER_INVALID")
        return types.auth.SentCode(types.auth.SentCodeTypeApp(len(CODE)), "code-hash")

    def SignIn(self, request, connection):
        if (request.phone_number, request.phone_code_hash, request.phone_code) != (PHONE, "code-hash", CODE):
            raise RpcError("PHONE_CODE_INVALID")
        return self._first_step_done(connection.key)

    def GetPassword(self, request, connection):
        first, second = SALTS
        stretched = _hash(second, _hash(first, self._server.password.encode(), first), second)
        secret = _hash(second, pbkdf2_hmac("sha512", stretched, first, 100_000), second)
        verifier, private = pow(GENERATOR, int.from_bytes(secret), PRIME), secrets.randbits(2048)
        multiplier = int.from_bytes(_hash(PRIME, GENERATOR))
        public = (multiplier * verifier + pow(GENERATOR, private, PRIME)) % PRIME
        self._srp = (verifier, private, public)
        kind = types.PasswordKdfAlgoSHA256SHA256PBKDF2HMACSHA512iter100000SHA256ModPow
        algorithm = kind(first, second, GENERATOR, PRIME.to_bytes(256))
        return types.account.Password(
            algorithm,
            types.SecurePasswordKdfAlgoUnknown(),
            b"",
            has_password=True,
            current_algo=algorithm,
            srp_B=public.to_bytes(256),
            srp_id=1,
            hint="the usual",
        )

    def CheckPassword(self, request, connection):
        if self._srp is None or not connection.key.needs_password:
            raise RpcError("SRP_ID_INVALID")
        (verifier, private, public), self._srp = self._srp, None
        theirs = int.from_bytes(request.password.A)
        shared = pow(theirs * pow(verifier, int.from_bytes(_hash(theirs, public)), PRIME), private, PRIME)
        group = bytes(a ^ b for a, b in zip(_hash(PRIME), _hash(GENERATOR), strict=True))
        if _hash(group, *map(_hash, SALTS), theirs, public, _hash(shared)) != request.password.M1:
            raise RpcError("PASSWORD_HASH_INVALID")
        return self._authorize(connection.key)

    def _check_app(self, request):
        if (request.api_id, request.api_hash) != (API_ID, API_HASH):
            raise RpcError("API_ID_INVALID")

    def _first_step_done(self, key):
        if self._server.password:
            key.needs_password = True
            raise RpcError("SESSION_PASSWORD_NEEDED", 401)
        return self._authorize(key)

    def _authorize(self, key):
        key.authorized, key.needs_password = True, False
        return types.auth.Authorization(shapes.user(self._server.forum, self._server.forum.owner))
