"""The database's tables. A change here needs a new file in migrations/versions."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, String, Table, Text

metadata = MetaData()

# `reviewed` is null while a finding waits in the queue, where a report puts it back even if it has a verdict.
# Evidence is kept as JSON bytes only: PostgreSQL's text refuses NUL, which a hostile name may hold.
findings = Table(
    "findings",
    metadata,
    Column("id", String(64), primary_key=True),
    Column("kind", String(16), nullable=False),
    Column("verdict", String(16), nullable=False),
    Column("seen", Double, nullable=False),
    Column("certainty", Double, nullable=False),
    Column("record", LargeBinary, nullable=False),
    Column("reported", Boolean),
    Column("malicious", Boolean),
    Column("reviewed", Double),
    # Each has all that its queries ask about, so that they never read the long records.
    Index("ix_findings_listing", "seen", "id", "kind", "verdict", "reviewed"),
    Index("ix_findings_queue", "certainty", "id", "reported", "reviewed"),
)

# Only ever added to. The key lets one of two writers who saw the same revision through.
verdicts = Table(
    "verdicts",
    metadata,
    Column("evidence", String(64), primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("finding", String(64), nullable=False, index=True),
    Column("malicious", Boolean),
    Column("by", String(80), nullable=False),
    Column("given", Double, nullable=False),
)

terms = Table(
    "terms",
    metadata,
    Column("term", BigInteger, primary_key=True),
    Column("finding", String(64), primary_key=True),
    sqlite_with_rowid=False,
)

cases = Table(
    "cases",
    metadata,
    Column("id", String(64), primary_key=True),
    Column("seen", Double, nullable=False, index=True),
    Column("record", LargeBinary, nullable=False),
    Column("coverage", LargeBinary, nullable=False),
)

members = Table(
    "members",
    metadata,
    Column("finding", String(64), primary_key=True),
    Column("case", String(64), primary_key=True),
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
