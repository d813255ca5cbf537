"""The history of verdicts, the terms for search, and cases."""

import msgspec
import sqlalchemy as sa
from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, String

from tocsin.findings import Finding
from tocsin.service.search import term_rows

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.drop_index("ix_findings_seen")
    op.drop_index("ix_findings_queue")
    op.create_index("ix_findings_listing", "findings", ["seen", "id", "kind", "verdict", "reviewed"])
    op.create_index("ix_findings_queue", "findings", ["certainty", "id", "reported", "reviewed"])
    op.create_table(
        "verdicts",
        Column("evidence", String(64), primary_key=True),
        Column("revision", Integer, primary_key=True),
        Column("finding", String(64), nullable=False, index=True),
        Column("malicious", Boolean),
        Column("by", String(80), nullable=False),
        Column("given", Double, nullable=False),
    )
    op.execute(
        "INSERT INTO verdicts SELECT id, 1, id, malicious, '', reviewed FROM findings WHERE reviewed IS NOT NULL"
    )
    op.create_table(
        "cases",
        Column("id", String(64), primary_key=True),
        Column("seen", Double, nullable=False, index=True),
        Column("record", LargeBinary, nullable=False),
        Column("coverage", LargeBinary, nullable=False),
    )
    op.create_table(
        "members",
        Column("finding", String(64), primary_key=True),
        Column("case", String(64), primary_key=True),
    )
    terms = op.create_table(
        "terms",
        Column("term", BigInteger, primary_key=True),
        Column("finding", String(64), primary_key=True),
        sqlite_with_rowid=False,
    )
    batch = sa.text("SELECT id, record FROM findings WHERE id > :last ORDER BY id LIMIT 10000")
    last = ""
    while rows := op.get_bind().execute(batch, {"last": last}).all():
        op.bulk_insert(terms, [term for row in rows for term in term_rows(msgspec.json.decode(row[1], type=Finding))])
        last = rows[-1].id
