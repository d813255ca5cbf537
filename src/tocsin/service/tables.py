"""The database's tables. A change here needs a new file in migrations/versions."""

from sqlalchemy import Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, String, Table, Text

metadata = MetaData()

# Evidence is kept as JSON bytes only: PostgreSQL's text refuses NUL, which a hostile name may hold.
findings = Table(
    "findings",
    metadata,
    Column("id", String(64), primary_key=True),
    Column("kind", String(16), nullable=False),
    Column("verdict", String(16), nullable=False),
    Column("seen", Double, nullable=False, index=True),
    Column("certainty", Double, nullable=False),
    Column("record", LargeBinary, nullable=False),
    Column("reported", Boolean),
    Column("malicious", Boolean),
    Column("reviewed", Double),
    Index("ix_findings_queue", "reviewed", "certainty"),
)

# A finding's row has its id. The reservoir of ordinary traffic has numbered slots, which lead back to nothing.
examples = Table(
    "examples",
    metadata,
    Column("base", String(200), primary_key=True),
    Column("id", String(64), primary_key=True),
    Column("ordinary", Boolean, nullable=False),
    Column("stored", Double, nullable=False),
    Column("margin", Double, nullable=False),
    Column("features", LargeBinary, nullable=False),
)

updates = Table(
    "updates",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("kind", String(16), nullable=False),
    Column("base", String(200), nullable=False),
    Column("created", Double, nullable=False),
    Column("rolled_back", Boolean, nullable=False),
    Column("summary", Text, nullable=False),
    Column("model", LargeBinary, nullable=False),
)
