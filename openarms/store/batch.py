"""The rows of one transaction."""

from typing import Any

from openarms.core.step import Step
from openarms.store.codec import encode

Row = dict[str, Any]


class Batch:
    def __init__(self) -> None:
        self.events: list[Row] = []
        # By kind and id, so that only a record's last form is written. None removes it.
        self.records: dict[tuple[str, str], Row | None] = {}
        self.actions: list[Row] = []
        self.finished: list[str] = []
        self.receipts: list[Row] = []

    def add(self, step: Step, key: str | None) -> None:
        """Add all of a step or, if some part of it cannot be encoded, none of it."""
        events = [
            {
                "session_id": logged.session_id,
                "run_id": logged.run_id,
                "seq": logged.seq,
                "type": type(logged.event).__name__,
                "created_at": logged.at,
                "payload": encode(logged.event),
            }
            for logged in step.log
        ]
        records = {
            (kind.__name__, id): record
            and {"kind": kind.__name__, "id": id, "live": record.live, "data": encode(record)}
            for kind, table in step.tables.items()
            for id, record in table.written.items()
        }
        actions = [
            {"key": action_key, "type": type(action).__name__, "data": encode(action)}
            for action_key, action in step.actions.items()
        ]
        self.events += events
        self.records |= records
        self.actions += actions
        if key:
            reply = step.reply
            self.receipts.append(
                {"key": key, "created_at": step.now, "reply": reply.text, "refused": reply.refused}
            )
