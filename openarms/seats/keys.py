"""A seat's key proves which launch is calling. The name that a caller claims counts for nothing."""

import hmac
import os
import secrets
from pathlib import Path

from openarms.core.model import Seat
from openarms.core.state import State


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

    def key_of_pane(self, seat: str, pane: str) -> str:
        """For an adopted agent, which keeps running while OpenArms loses and finds it."""
        return self.key_of(f"pane{pane}-{self.sign(seat)[:12]}")

    def seat_of(self, state: State, key: str) -> Seat | None:
        """The seat that a key speaks for now."""
        name = self.launch_of(key) or ""
        if not name.startswith("pane%"):
            return state.seat_of(name)
        pane = name.removeprefix("pane").partition("-")[0]
        adopted = (seat for seat in state.seats if state.fleet.seats[seat.id].adopted)
        return next(
            (s for s in adopted if s.pane in (None, pane) and key == self.key_of_pane(s.id, pane)), None
        )
