import pytest


@pytest.fixture(scope="module")
def collection(programs, tmp_path_factory):
    """Six small programs, and a copy of the first with some bytes added."""
    folder = tmp_path_factory.mktemp("collection")
    small = sorted(path for path in programs.glob("*.pyd") if 20_000 < path.stat().st_size < 40_000)[:6]
    for number, path in enumerate(small):
        (folder / f"{number}.exe").write_bytes(path.read_bytes())
    (folder / "copy.exe").write_bytes(small[0].read_bytes() + b"appended")
    return folder


def test_an_index_finds_the_changed_copy_as_the_folder_does(cli, collection, tmp_path):
    query = ("similar", collection / "0.exe", "--format", "jsonl", "--top", 3)
    from_folder = cli(*query, "--in", collection, "--save", tmp_path / "index").records("match")
    assert [match["rank"] for match in from_folder] == [1, 2, 3]
    assert from_folder[0]["file"].endswith("copy.exe")
    assert from_folder[0]["views"]["opcodes"] == 1
    assert from_folder[0]["likeness"] > 0.9 > from_folder[1]["likeness"]
    assert cli(*query, "--in", tmp_path / "index").records("match") == from_folder


def test_clusters_join_the_copy_and_unread_files_give_status_2(cli, collection):
    (collection / "cut.exe").write_bytes(b"MZ\0\0")
    run = cli("similar", "--in", collection, "--clusters", "--view", "bytes", "--likeness", 0.9)
    (collection / "cut.exe").unlink()
    assert run.status == 2
    assert "cut.exe: it is not a readable Windows program" in run.stderr
    assert run.stdout.splitlines() == [
        "Cluster 1: 2 files",
        f"  {collection / '0.exe'}",
        f"  {collection / 'copy.exe'}",
        "5 of 7 files are in no cluster.",
    ]


def test_saving_never_replaces_another_file(cli, collection):
    run = cli("similar", "--in", collection, "--view", "imports", "--save", collection / "1.exe")
    assert (run.status, "not an index" in run.stderr) == (2, True)
    assert (collection / "1.exe").read_bytes().startswith(b"MZ")
