import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

from openarms.errors import Problem
from openarms.store import tables
from openarms.store.database import open_store


async def test_the_migrations_build_the_schema_that_the_code_uses(tmp_path):
    async with open_store(tmp_path / "db") as store:
        modes = [
            (await store._writer.exec_driver_sql(f"PRAGMA {p}")).scalar()
            for p in ("journal_mode", "synchronous")
        ]
    engine = create_engine(f"sqlite:///{tmp_path}/db")
    with engine.connect() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == tables.REVISION
    engine.dispose()
    assert modes == ["wal", 2]


async def test_a_migration_that_fails_leaves_nothing_behind(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as connection:
        connection.execute("CREATE TABLE receipts (in_the_way)")
        with pytest.raises(Problem, match="receipts already exists"):
            await open_store(tmp_path / "db").__aenter__()
        assert connection.execute("SELECT name FROM sqlite_master").fetchall() == [("receipts",)]


async def test_a_newer_or_broken_database_is_refused_and_left_alone(tmp_path):
    async with open_store(tmp_path / "newer"):
        pass
    with closing(sqlite3.connect(tmp_path / "newer")) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    (tmp_path / "broken").write_text("not a database " * 100)

    for name, cause in {"newer": "a newer OpenArms", "broken": "not a database"}.items():
        with pytest.raises(Problem, match=cause):
            await open_store(tmp_path / name).__aenter__()
    assert (tmp_path / "broken").read_text() == "not a database " * 100
