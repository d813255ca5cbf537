"""The store, on SQLite and on a PostgreSQL server that the tests start."""

from contextlib import closing

import numpy as np
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tocsin.detectors.learning.adapting import Example
from tocsin.errors import TocsinError
from tocsin.findings import Bitmap, Case, Entities, Finding
from tocsin.service import store as module
from tocsin.service.history import Claim, UnseenVerdictError
from tocsin.service.search import Filters
from tocsin.service.store import ScannedCase, Store
from tocsin.service.tables import metadata


@pytest.fixture(params=["sqlite", "postgresql"])
def engine(request, tmp_path):
    url = f"sqlite:///{tmp_path}/db" if request.param == "sqlite" else request.getfixturevalue("postgresql")
    made = sa.create_engine(url)
    existing = sa.MetaData()
    existing.reflect(made)
    existing.drop_all(made)
    yield made
    made.dispose()


@pytest.fixture
def store(engine):
    with closing(Store(str(engine.url))) as opened:
        yield opened


def finding(id, kind="url", verdict="suspicious"):
    hostile = "'; DROP TABLE findings; --\0"
    pictures = [Bitmap("bytes", 1, b"\0\xff")]
    return Finding(
        id=id,
        kind=kind,
        source=hostile,
        subject=hostile,
        verdict=verdict,
        score=0.5,
        title="",
        model="m",
        pictures=pictures,
    )


def ids(page):
    return [item.finding.id for item in page[0]]


def test_the_migrations_make_the_tables_that_the_code_expects(store, engine):
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_finding_comes_back_whole_and_keeps_its_verdict_when_seen_again(store, engine):
    store.save_findings([finding("a")], [1])
    store.judge([Claim(finding("a"), False)])
    store.save_findings([finding("a"), finding("a")], [1, 1])
    with closing(Store(str(engine.url))) as reopened:
        assert (reopened.finding("a").finding, reopened.finding("a").malicious) == (finding("a"), False)


def test_filters_paging_and_the_queue(store):
    store.save_findings(
        [finding("a"), finding("b", "pe"), finding("c", verdict="malicious"), finding("d")], [3, 1, 2, 0]
    )
    store.save_findings([finding("e")], [9])
    store.report("e", True)
    store.judge([Claim(finding("d"), True)])
    assert ids(store.findings(Filters(review="open"), uncertain_first=True)) == ["e", "b", "c", "a"]
    assert ids(store.findings(Filters(kind="pe"))) + ids(store.findings(Filters(verdict="malicious"))) == ["b", "c"]
    assert (ids(page := store.findings(Filters(), limit=2, offset=1)), page[1]) == (["a", "b"], 5)
    assert ids(store.findings(Filters(since=store.finding("e").seen))) == ["e"]


def test_a_write_that_races_another_is_refused(store, monkeypatch):
    store.save_findings([finding("a")], [0])
    store.judge([Claim(finding("a"), True, "Ada", 0)])
    with monkeypatch.context() as patch:
        patch.setattr(store, "histories", lambda _: {})
        with pytest.raises(UnseenVerdictError):
            store.judge([Claim(finding("a"), False, "Bo", 0)])
    assert [(each.by, each.malicious) for each in store.finding("a").history] == [("Ada", True)]


@pytest.mark.parametrize(
    "name",
    [
        "a",
        "DESK-07",
        r"\\desk-07",
        "10.0.0.7",
        "evil[.]example",
        "hxxps://cdn.evil.example/",
        "AB12",
        "ada",
        "corp\\ada",
    ],
)
@pytest.mark.parametrize("common", [1, 10])
def test_a_finding_is_found_by_any_entity(store, monkeypatch, name, common):
    monkeypatch.setattr(module, "_COMMON", common)
    named = finding("a")
    named.entities = Entities(["desk-07.example.org"], ["10.0.0.7"], ["cdn.evil.example"], ["ab12"], ["CORP\\Ada"])
    store.save_findings([named, finding("b")], [0, 0])
    assert ids(store.findings(Filters(entity=name))) == ["a"]
    assert ids(store.findings(Filters(entity=f"{name}\0"))) == []


def test_bounds_drop_the_oldest_and_never_a_verdict(store, monkeypatch):
    monkeypatch.setattr(module, "UNREVIEWED_FINDINGS", 2)
    monkeypatch.setattr(module, "EXAMPLES_PER_MODEL", 1)
    for id in "abcd":
        store.save_findings([finding(id)], [0])
        store.save_examples({id: Example("base", np.array([1.5, 2]), 0.5)})
    store.save_examples({"slot 0": Example("base", np.zeros(2), -3)}, ordinary=True)
    store.judge([Claim(finding("a"), True)])
    store.prune()
    assert ids(store.findings(Filters())) == ["d", "c", "a"]
    [(id, example, malicious)] = store.reviewed_examples("base")
    assert (id, example.features.tolist(), malicious, store.example_counts("base")) == ("a", [1.5, 2], True, (1, 1))


def test_a_case_is_found_by_its_findings_and_goes_with_the_last_of_them(store, monkeypatch):
    for id in "ab":
        store.save_findings([finding(id)], [0])
        store.save_cases([ScannedCase(Case(id=f"case-{id}", title="\0", findings=[id], joined_by=[]), [], [])])

    def found(**filters):
        return [each.case.id for each in store.cases(Filters(**filters), after=None, limit=9)[0]]

    assert (found(), found(entity="a"), found(kind="pe")) == (["case-b", "case-a"], ["case-a"], [])
    monkeypatch.setattr(module, "UNREVIEWED_FINDINGS", 1)
    store.prune()
    assert (found(), store.case("case-a")) == (["case-b"], None)


def test_updates_roll_back_one_at_a_time(store):
    for content in (b"first", b"second"):
        store.add_update("url", "base", "summary", content)
    store.roll_back(store.live_update("base").number)
    assert (store.live_update("base").model, store.live_update("another base")) == (b"first", None)


def test_a_newer_database_is_refused(store, engine):
    with engine.begin() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = 'later'"))
    with pytest.raises(TocsinError, match="newer tocsin"):
        Store(str(engine.url))
