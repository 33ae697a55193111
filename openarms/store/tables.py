"""The schema. A change here needs a migration, and REVISION set to it."""

from sqlalchemy import Boolean, Column, Float, Index, Integer, MetaData, Table, Text

REVISION = "0001"

metadata = MetaData()

events = Table(
    "events",
    metadata,
    Column("event_id", Integer, primary_key=True),
    Column("session_id", Text, nullable=False),
    Column("run_id", Text, nullable=False),
    Column("seq", Integer, nullable=False),
    Column("type", Text, nullable=False),
    Column("created_at", Float, nullable=False),
    Column("payload", Text, nullable=False),
    Index("events_by_session", "session_id", "seq", unique=True),
)

records = Table(
    "records",
    metadata,
    # An update keeps its position, so queues come back in the order in which they were made.
    Column("position", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("id", Text, nullable=False),
    Column("live", Boolean, nullable=False),
    Column("data", Text, nullable=False),
    Index("records_by_id", "kind", "id", unique=True),
    Index("records_by_liveness", "live", "kind"),
)

# Actions that are not known to be done.
outbox = Table(
    "outbox",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("key", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("data", Text, nullable=False),
    Index("outbox_by_key", "key", unique=True),
)

# The identity of each input that may come again, with the reply that it got.
receipts = Table(
    "receipts",
    metadata,
    Column("key", Text, primary_key=True),
    Column("created_at", Float, nullable=False),
    Column("reply", Text, nullable=False),
    Column("refused", Boolean, nullable=False),
    sqlite_with_rowid=False,
)
