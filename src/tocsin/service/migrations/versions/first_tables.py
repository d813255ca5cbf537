"""Findings with their verdicts, examples to learn from, and model updates."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, Integer, LargeBinary, String, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "findings",
        Column("id", String(64), primary_key=True),
        Column("kind", String(16), nullable=False),
        Column("verdict", String(16), nullable=False),
        Column("seen", Double, nullable=False, index=True),
        Column("certainty", Double, nullable=False),
        Column("record", LargeBinary, nullable=False),
        Column("reported", Boolean),
        Column("malicious", Boolean),
        Column("reviewed", Double),
    )
    op.create_index("ix_findings_queue", "findings", ["reviewed", "certainty"])
    op.create_table(
        "examples",
        Column("base", String(200), primary_key=True),
        Column("id", String(64), primary_key=True),
        Column("ordinary", Boolean, nullable=False),
        Column("stored", Double, nullable=False),
        Column("margin", Double, nullable=False),
        Column("features", LargeBinary, nullable=False),
    )
    op.create_table(
        "updates",
        Column("number", Integer, primary_key=True),
        Column("kind", String(16), nullable=False),
        Column("base", String(200), nullable=False),
        Column("created", Double, nullable=False),
        Column("rolled_back", Boolean, nullable=False),
        Column("summary", Text, nullable=False),
        Column("model", LargeBinary, nullable=False),
    )
