"""Small files are read ahead and scored together, which must change nothing but the time."""

import pytest

import tocsin
from tocsin.detectors.url.detector import LinkDetector
from tocsin.links.scoring.judge import NgramJudge

CONTENTS = [
    "https://www.example.org/page{0}\n",
    "https://paypal.com.verify-{0}.example/signin/update.php\nnot a link\nhttps://example.org/{0}\n",
    "Please have a look at http://micros0ft-login{0}.example/owa before we meet.\n",
    '<html><body><a href="https://apple.id-{0}.example/login">https://apple.com</a></body></html>',
    "Nothing but a few friendly words, for the {0} of us.\n",
    "https://\n",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    for number in range(300):
        (folder / f"{number:03}.txt").write_text(CONTENTS[number % len(CONTENTS)].format(number))
    return folder


def by_source(records):
    return sorted((record for record in records if hasattr(record, "source")), key=lambda record: record.source)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_folder_gives_what_each_of_its_files_gives_alone(folder, jobs):
    scanner = tocsin.Scanner(all=True, jobs=jobs)
    sources = [tocsin.Source(str(path), path, named=False) for path in sorted(folder.iterdir())]
    alone = [record for source in sources for record in scanner.scan(source)]
    assert any(getattr(record, "reasons", None) for record in alone)
    assert by_source(scanner.scan(folder)) == by_source(alone)


def test_a_link_that_breaks_the_model_costs_only_its_own_file(folder, monkeypatch):
    score = NgramJudge.score
    before = tocsin.scan(folder, jobs=1).coverage
    monkeypatch.setattr(
        NgramJudge, "score", lambda judge, links: 1 / 0 if "/page6" in [x.rest for x in links] else score(judge, links)
    )
    changed = [record for record in tocsin.scan(folder, jobs=1).coverage if record not in before]
    assert [(record.source[-7:], record.status) for record in changed] == [("006.txt", "unassessed")]


def test_a_file_that_cannot_be_read_ahead_keeps_its_place(folder, monkeypatch):
    read = LinkDetector.read
    before = tocsin.scan(folder, jobs=1).coverage
    monkeypatch.setattr(
        LinkDetector, "read", lambda self, one: 1 / 0 if one.parts[0].source.name[-7:] == "006.txt" else read(self, one)
    )
    pairs = zip(before, tocsin.scan(folder, jobs=1).coverage, strict=True)
    assert [(new.source[-7:], new.status) for old, new in pairs if old != new] == [("006.txt", "unassessed")]
