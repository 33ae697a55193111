"""A seat's key proves which launch is calling. The name that a caller claims counts for nothing."""

import hmac
import os
import secrets
from pathlib import Path


class SeatKeys:
    def __init__(self, secret_file: Path) -> None:
        if not secret_file.exists() or not secret_file.stat().st_size:
            with open(secret_file, "w", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(secrets.token_hex(32))
        self._secret = secret_file.read_bytes()

    def sign(self, text: str) -> str:
        return hmac.new(self._secret, text.encode(), "sha256").hexdigest()[:32]

    def key_of(self, launch: str) -> str:
        return f"{launch}.{self.sign(launch)}"

    def launch_of(self, key: str) -> str | None:
        launch = key.partition(".")[0]
        return launch if key.isascii() and hmac.compare_digest(key, self.key_of(launch)) else None
