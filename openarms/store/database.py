"""The store. A batch is written whole or not at all, and is on disk when `write` returns."""

import json
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, get_args

from sqlalchemy import URL, Connection, bindparam, event, func, inspect, select
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.exc import DatabaseError
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, create_async_engine

from openarms.core.actions import Action
from openarms.core.card import Card
from openarms.core.fleet import Fleet
from openarms.core.state import RECORD_TYPES, R, State
from openarms.core.step import Reply
from openarms.errors import Problem
from openarms.store.batch import Batch, Row
from openarms.store.codec import T, decode
from openarms.store.tables import REVISION, events, outbox, receipts, records

_RECORD_TYPES = {kind.__name__: kind for kind in RECORD_TYPES}
_ACTION_TYPES = {kind.__name__: kind for kind in get_args(Action)}

_IS_RECORD = (records.c.kind == bindparam("kind")) & (records.c.id == bindparam("id"))
_PUT_RECORD = insert(records).on_conflict_do_update(
    index_elements=["kind", "id"],
    set_={"live": insert(records).excluded.live, "data": insert(records).excluded.data},
)
_REMOVE_RECORD = records.delete().where(_IS_RECORD)
_FINISH_ACTION = outbox.delete().where(outbox.c.key == bindparam("key"))
_FIND_RECEIPTS = select(receipts).where(receipts.c.key.in_(bindparam("keys", expanding=True)))


class Store:
    """`replies` and `write` share the writer's connection, so only the engine may call them."""

    def __init__(self, pool: AsyncEngine, writer: AsyncConnection) -> None:
        self._pool = pool
        self._writer = writer

    async def replies(self, keys: Collection[str]) -> dict[str, Reply]:
        """The recorded replies to those of these inputs that have come before."""
        if not keys:
            return {}
        rows = await self._writer.execute(_FIND_RECEIPTS, {"keys": list(keys)})
        return {row.key: Reply(row.reply, row.refused) for row in rows}

    async def write(self, batch: Batch) -> None:
        writes = (
            (events.insert(), batch.events),
            (_PUT_RECORD, [row for row in batch.records.values() if row]),
            (_REMOVE_RECORD, [{"kind": k, "id": id} for (k, id), row in batch.records.items() if not row]),
            (outbox.insert(), batch.actions),
            (_FINISH_ACTION, [{"key": key} for key in batch.finished]),
            (receipts.insert(), batch.receipts),
        )
        try:
            for statement, rows in writes:
                if rows:
                    await self._writer.execute(statement, rows)
            await self._writer.commit()
        except DatabaseError:
            await self._writer.rollback()
            raise

    async def load_state(self, fleet: Fleet) -> State:
        state = State(fleet)
        live = select(records.c.kind, records.c.data).where(records.c.live).order_by(records.c.position)
        for row in await self._read(live):
            kind = _RECORD_TYPES[row["kind"]]
            state.tables[kind].put(decode(kind, row["data"]))
        return state

    async def load_actions(self) -> dict[str, Action]:
        rows = await self._read(select(outbox).order_by(outbox.c.position))
        return {row["key"]: decode(_ACTION_TYPES[row["type"]], row["data"]) for row in rows}

    async def has_receipt(self, key: str) -> bool:
        return bool(await self._read(_FIND_RECEIPTS, keys=[key]))

    async def find(self, kind: type[R], id: str) -> R | None:
        """A record, live or not."""
        rows = await self._read(select(records.c.data).where(_IS_RECORD), kind=kind.__name__, id=id)
        return decode(kind, rows[0]["data"]) if rows else None

    async def retired(self, kind: type[R], limit: int) -> list[R]:
        """The newest records that are no longer live, oldest first."""
        query = select(records.c.data).where(~records.c.live, records.c.kind == kind.__name__)
        rows = await self._read(query.order_by(records.c.position.desc()).limit(limit))
        return [decode(kind, row["data"]) for row in reversed(rows)]

    async def count_retired(self, kind: type[R]) -> int:
        query = select(func.count().label("count")).where(~records.c.live, records.c.kind == kind.__name__)
        return int((await self._read(query))[0]["count"])

    async def retired_card(self, name: str) -> Card | None:
        """The card with this number or, failing that, the newest with this title."""
        if card := await self.find(Card, name.removeprefix("#")):
            return card
        title = func.json_extract(records.c.data, "$.title").collate("NOCASE")
        query = select(records.c.data).where(~records.c.live, records.c.kind == "Card", title == name)
        rows = await self._read(query.order_by(records.c.position.desc()).limit(1))
        return decode(Card, rows[0]["data"]) if rows else None

    async def events_of_kind(self, session_id: str, kind: type[T]) -> list[tuple[float, T]]:
        query = select(events).where(events.c.session_id == session_id, events.c.type == kind.__name__)
        rows = await self._read(query.order_by(events.c.seq))
        return [(row["created_at"], decode(kind, row["payload"])) for row in rows]

    async def events(self, session_id: str, after_seq: int, limit: int) -> list[Row]:
        query = select(events).where(events.c.session_id == session_id, events.c.seq > after_seq)
        rows = await self._read(query.order_by(events.c.seq).limit(limit))
        return [row | {"payload": json.loads(row["payload"])} for row in rows]

    async def _read(self, query: Any, **values: Any) -> list[Row]:
        async with self._pool.connect() as connection:
            return [dict(row) for row in (await connection.execute(query, values)).mappings()]


@asynccontextmanager
async def open_store(path: Path) -> AsyncIterator[Store]:
    # Parameters are people's messages, which have no place in an error's text.
    pool = create_async_engine(URL.create("sqlite+aiosqlite", database=str(path)), hide_parameters=True)
    event.listen(pool.sync_engine, "connect", _make_durable)
    try:
        try:
            async with pool.connect() as connection:
                await connection.run_sync(_migrate, path)
        except DatabaseError as error:
            raise Problem(f"{path} cannot be opened: {error.orig}.") from error
        async with pool.connect() as writer:
            yield Store(pool, writer)
    finally:
        await pool.dispose()


def _make_durable(connection: Any, _: object) -> None:
    cursor = connection.cursor()
    cursor.execute("PRAGMA journal_mode=WAL")
    cursor.execute("PRAGMA synchronous=FULL")
    cursor.close()


def _migrate(connection: Connection, path: Path) -> None:
    revision = None
    if inspect(connection).has_table("alembic_version"):
        revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
    if revision == REVISION:
        return
    if revision and revision > REVISION:
        raise Problem(f"{path} was written by a newer OpenArms (format {revision}). Upgrade OpenArms.")

    # Imported here because it would slow every start, and is rarely needed.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "openarms.store:migrations")
    # The driver opens no transaction for DDL, and a crash must not leave half a schema.
    connection.exec_driver_sql("BEGIN IMMEDIATE")
    command.upgrade(config, "head")
    connection.commit()
