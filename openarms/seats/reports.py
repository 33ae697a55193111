"""What a hook's report means: one of OpenArms's own kinds, or an event in the words of the seat's CLI."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from zoneinfo import ZoneInfo

from openarms.core.events import HookKind, HookReported
from openarms.core.fleet import SeatSpec
from openarms.home import Home
from openarms.relay import hook, paths
from openarms.runner import Runner
from openarms.runtime.engine import Engine
from openarms.seats.keys import SeatKeys
from openarms.seats.providers import hooked
from openarms.seats.providers.base import Provider, Report
from openarms.store import codec
from openarms.timing.resets import reset_time

MAX_DETAIL = 2000
# An edit in one of these can change what runs, or what may run, without being asked.
_SETTINGS = frozenset({".git", ".claude", ".codex", ".gemini", ".agents", ".hermes", ".mcp.json", ".env"})


@dataclass(frozen=True, slots=True)
class Reading:
    # None for an event that means nothing to OpenArms.
    event: HookReported | None
    note: str = ""


class ReportReader:
    def __init__(
        self,
        engine: Engine,
        providers: Mapping[str, Provider],
        keys: SeatKeys,
        home: Home,
        runner: Runner,
        zone: ZoneInfo,
    ) -> None:
        self._engine = engine
        self._providers = providers
        self._keys = keys
        self._home = home
        self._runner = runner
        self._zone = zone

    def read(self, name: str, kind: str, key: str, text: str, made_at: float) -> Reading:
        if not (launch := self._keys.launch_of(key)):
            raise ValueError("its key is not one of this home's")
        seat = self._keys.seat_of(self._engine.state, key)
        if not (report := self._report(self._providers.get(seat.id) if seat else None, kind, text)):
            return Reading(None)
        event = self.event(seat.launch if seat else launch, self._within_limits(report, name), made_at)
        if seat and report.permission:
            spec = self._engine.state.fleet.seats[seat.id]
            detail, contained = report.permission.detail[:MAX_DETAIL], _contained(spec, report.paths)
            permission = replace(report.permission, detail=detail, contained=contained)
            event = replace(event, permission=permission, ask=hook.ask_id(name))
        return Reading(_checked(event) if ":" in kind or report.permission else event, report.note)

    def event(self, launch: str, report: Report, made_at: float) -> HookReported:
        # “00:30” counts from when it was said, which may be long before the daemon reads it.
        resets_at = reset_time(report.text, made_at, self._zone) if report.kind is HookKind.LIMIT else None
        return HookReported(launch, report.kind, report.text, resets_at, report.source)

    def keep_note(self, reading: Reading) -> None:
        """Once the report is committed, since a subagent's session is not the one to resume."""
        event = reading.event
        seat = self._engine.state.seat_of(event.launch) if event and reading.note else None
        if event and seat and seat.source == event.source:
            self._runner.write(Path(paths.conversation(str(self._home.root), seat.loaded)), reading.note)

    def _report(self, provider: Provider | None, kind: str, text: str) -> Report | None:
        if kind == "approve":
            return hooked.held(hooked.to_run(text.removesuffix("\n"), ""), on_screen=False)
        if kind == HookKind.ASK:
            asked = json.loads(text)
            return hooked.to_run(asked["text"], asked.get("reason"))
        if ":" not in kind:
            return Report(HookKind(kind), text)
        cli, event = kind.split(":")
        # An agent may start another CLI, which has a bridge installed and inherits the seat's key.
        if not provider or provider.seat.provider != cli:
            return None
        return provider.read_event(json.loads(text), event, self._runner)

    def _within_limits(self, report: Report, name: str) -> Report:
        whole = report.text.encode(errors="replace")
        if len(whole) <= hook.MAX_TEXT_BYTES:
            return report
        if report.kind is not HookKind.ANSWER:
            return replace(report, text=whole[: hook.MAX_TEXT_BYTES].decode(errors="ignore"))
        return replace(report, kind=HookKind.ERROR, text=hook.keep_answer(str(self._home.root), name, whole))


def _checked(event: HookReported) -> HookReported:
    """A CLI's JSON may hold a value of the wrong type, or half a surrogate pair, which cannot be stored."""
    return codec.decode(
        HookReported, json.dumps(asdict(event), ensure_ascii=False).encode(errors="replace").decode()
    )


def _contained(seat: SeatSpec, files: Sequence[str]) -> bool:
    """Links are followed, since one inside the folder may lead anywhere."""
    folder = Path(os.path.realpath(seat.copy or seat.folder))
    places = [Path(os.path.realpath(file)) for file in files if os.path.isabs(file)]
    inside = [place.relative_to(folder) for place in places if place.is_relative_to(folder)]
    guarded = any(part.lower() in _SETTINGS for place in inside for part in place.parts)
    return 0 < len(inside) == len(files) and not guarded
