import re
import shutil
import subprocess

import networkx
import numpy as np
import polars as pl
import pytest
from PIL import Image

import tocsin
from tests.windows_program import MACHINES, Function, windows_program
from tocsin.detectors.learning.trainer import TrainOptions
from tocsin.detectors.pe import views
from tocsin.detectors.pe.reading.call_graph import call_graph
from tocsin.detectors.pe.reading.code import disassemble
from tocsin.detectors.pe.reading.ida_listing import read_listing
from tocsin.detectors.pe.reading.specimen import Specimen
from tocsin.errors import TocsinError
from tocsin.learn.similarity.sketches import likeness
from tocsin.options import ScanOptions
from tocsin.training.workflows import compare, train

from .damage import damaged, structures

SOURCE = """
#include <windows.h>
#define FUNCTION __declspec(dllexport) __attribute__((noinline))
static __attribute__((noinline)) int helper(int x) { return x * 7 + GetTickCount(); }
FUNCTION int load(HANDLE file) { char b[8]; DWORD n; ReadFile(file, b, 8, &n, 0); return helper(n) + 1; }
FUNCTION int store(HKEY key) { return RegSetValueExA(key, "a", 0, REG_SZ, 0, 0) + helper(2); }
FUNCTION int both(void *handle) { return load(handle) + store(handle) + 1; }
int main(void) { return 0; }
"""
# The same functions, for the tests' own assembler.
FUNCTIONS = [
    Function("helper", ("kernel32.dll!GetTickCount",), exported=False),
    Function("load", ("kernel32.dll!ReadFile", "helper")),
    Function("store", ("advapi32.dll!RegSetValueExA", "helper")),
    Function("both", ("load", "store")),
]
LISTING = """\
HEADER:00400000\t\t\t\t; Format : Portable executable
.text:00401000\t\t\t\t; Segment type: Pure code
.text:00401000\t\t\t\tstart\t\tproc near
.text:00401000 55\t\t\t\tpush\tebp
.text:00401001 E8 0A 00 00 00\t\t\tcall\tsub_401010
.text:00401006 C3\t\t\t\tretn
.text:00401007 CC CC CC CC CC CC CC CC CC\t\talign 10h
.text:00401010\t\t\t\tsub_401010\tproc near\t; CODE XREF: start+1
.text:00401010 8B 45 08\t\t\t\tmov\teax, [ebp+arg_0]
.text:00401013 FF 15 00 20 40 00\t\t\tcall\tds:WriteFile
.text:00401019 C3\t\t\t\tretn
.idata:00402000 ?? ?? ?? ??\t\t\textrn WriteFile:dword
.data:00403000 41 42 00\t\t\taAb\t\tdb 'AB',0
"""


def compiled(target, folder, *flags):
    if not (compiler := shutil.which(f"{target}-w64-mingw32-gcc")):
        pytest.skip("needs MinGW")
    subprocess.run([compiler, "-xc", "-", "-s", *flags, "-o", folder / "a.exe"], input=SOURCE.encode(), check=True)
    return folder / "a.exe"


def checked_graph(content):
    graph = call_graph(disassemble(content))
    start = {function.name: address for address, function in graph.items()}
    load, store, both = (graph[start[name]] for name in ("load", "store", "both"))
    assert both.callees == {start["load"], start["store"]}
    (helper,) = load.callees
    assert store.callees == {helper}
    assert (load.apis, load.operations) == ({"ReadFile"}, {"file_read"})
    assert (store.apis, store.operations) == ({"RegSetValueExA"}, {"registry_write"})
    assert graph[helper].apis == {"GetTickCount"}
    return {function.name: function for function in graph.values()}


@pytest.mark.parametrize("target", ["x86_64", "i686"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_call_graph_is_that_of_the_source(target, level, tmp_path):
    assert checked_graph(compiled(target, tmp_path, level).read_bytes())["entry"].callees


@pytest.mark.parametrize("arch", MACHINES)
def test_the_call_graph_is_that_of_the_assembled_functions(arch):
    assert len(checked_graph(windows_program(FUNCTIONS, arch))) == len(FUNCTIONS) + 1


def test_mnemonics_agree_with_objdump(tmp_path):
    path = compiled("x86_64", tmp_path, "-O1")
    dump = subprocess.run(["x86_64-w64-mingw32-objdump", "-d", "-Mintel", path], capture_output=True, text=True).stdout
    theirs = {
        int(at, 16): name for at, name in re.findall(r"^ +([\da-f]+):\t[\da-f ]+\t(call|mov|push|ret)\s", dump, re.M)
    }
    ours = {address: mnemonic for address, _, mnemonic, _ in disassemble(path.read_bytes()).instructions}
    assert len(theirs) > 300
    assert np.mean([ours.get(address) == name for address, name in theirs.items()]) > 0.99


def test_export_writes_a_picture_and_a_graph(cli, tmp_path):
    (path := tmp_path / "a.exe").write_bytes(windows_program(FUNCTIONS, data=bytes(range(256)) * 50))
    assert cli("features", path, "--export", tmp_path / "out", "-o", tmp_path / "rows.parquet").status == 0
    (digest,) = pl.read_parquet(tmp_path / "rows.parquet")["sha256"]
    picture = Image.open(tmp_path / "out" / f"{digest}.png")
    assert picture.width == 64
    assert path.read_bytes().startswith(picture.tobytes())
    nodes = networkx.read_graphml(tmp_path / "out" / f"{digest}.graphml").nodes.values()
    assert next(node for node in nodes if node["name"] == "load")["apis"] == "ReadFile"


def observed(path):
    return views.observe(Specimen(path.name, path.read_bytes(), is_program=True), views.checked(()))


def test_every_view_runs_on_each_processor_and_the_graph_tells_the_same_module_from_another(corpus):
    builds = {
        row["arch"]: observed(row["path"])
        for row in corpus
        if row["file"].endswith(("_win32event.pyd", "_desktop0.exe"))
    }
    others = {
        row["arch"]: row["path"] for row in corpus if row["file"].endswith(("_win32clipboard.pyd", "_notebook1.pyd"))
    }
    assert builds.keys() == {"x86", "x64", "arm64"}
    assert all(view.sketch.any() for sample in builds.values() for view in sample.views.values())
    assert "ldr" in builds["arm64"].views["opcodes"].sequence.split()
    assert "WaitForSingleObject" in builds["arm64"].views["callgraph"].terms
    graphs = np.stack([sample.views["callgraph"].sketch for sample in (builds["arm64"], observed(others["arm64"]))])
    same, other = likeness(builds["x64"].views["callgraph"].sketch, graphs)
    assert same > other


def test_a_dotnet_program_is_said_to_have_little_code(corpus):
    assert ".NET" in observed(next(row["path"] for row in corpus if row["dotnet"] == "1")).notes[-1]


@pytest.mark.slow
def test_damaged_programs_give_views_or_a_cause(program):
    data = program.read_bytes()
    spans, outcomes = structures(data), set()
    for seed in range(40):
        try:
            outcomes.add(len(views.observe(Specimen("", damaged(data, spans, seed), True), views.checked(())).views))
        except TocsinError:
            outcomes.add(0)
    assert outcomes - {0} == {6}


def test_a_hex_dump_and_its_listing_are_one_sample(cli, tmp_path):
    rows = [f"{0x401000 + 16 * row:08X} " + " ".join(["??", *[f"{row:02X}"] * 15]) for row in range(64)]
    (tmp_path / "s.bytes").write_bytes("\r\n".join(rows).encode())
    (tmp_path / "s.asm").write_bytes(LISTING.replace("\n", "\r\n").encode())
    assert cli("features", tmp_path / "s.bytes", tmp_path / "s.asm", "-o", tmp_path / "rows.parquet").status == 0
    (row,) = pl.read_parquet(tmp_path / "rows.parquet").to_dicts()
    assert row["opcodes"] == "push call retn mov call retn"
    assert (row["imports"], row["listing.size"], row["listing.symbol + per instruction"]) == ("WriteFile", 1024, 1 / 6)
    assert (row["callgraph.functions"], row["callgraph.calls"]) == (2, 1)
    assert row["callgraph.share of functions with file write"] == 0.5
    assert tocsin.scan(tmp_path / "s.bytes").exit_status == 2


def test_a_tab_between_a_listings_bytes_counts_as_a_space():
    with_tabs = re.sub(r"(?<= [0-9A-F]{2}) (?=[0-9A-F]{2}\b)", "\t", LISTING)
    assert with_tabs != LISTING
    assert read_listing(with_tabs.encode()).instructions == read_listing(LISTING.encode()).instructions


@pytest.fixture(scope="module")
def families(corpus, programs, built_programs, tmp_path_factory):
    """Two packages as families, and the files of each that training does not get."""
    root, held_back = tmp_path_factory.mktemp("families"), {}
    for family in ("desktop", "notebook") if programs == built_programs else ("pywin32", "debugpy"):
        members = [row for row in corpus if row["package"].startswith(family) and row["arch"] != "arm64"][:9]
        held_back[family] = members.pop(2)["path"]
        (root / family).mkdir()
        for row in members:
            shutil.copy(row["path"], root / family)
    return root, held_back


def test_a_family_model_names_a_member_and_calls_a_stranger_unknown(families, corpus, model_for_corpus, tmp_path):
    root, held_back = families
    family, member = next(iter(held_back.items()))
    options = TrainOptions(views=("bytes", "imports", "listing"), folds=1, scan=ScanOptions(jobs=1))
    model, _ = train("pe", [str(root)], tmp_path / "families.model", options)
    assert any(line.startswith(f"typical of {family}") for line in model.manifest.settings["description"])
    scanner = tocsin.Scanner(model=tmp_path / "families.model", all=True, offline=True)
    finding, coverage = scanner.scan(member)
    assert (finding.verdict, finding.details["label"]) == ("suspicious", family)
    assert finding.details["nearest"][0]["family"] == family
    assert "Nearest known" in finding.reasons[2].text
    assert "only its family" in coverage.notes[0]
    stranger = next(row["path"] for row in corpus if row["dotnet"] == "1")
    assert next(scanner.scan(stranger)).details["label"] == "unknown"
    (both,) = tocsin.scan(member, model=[model_for_corpus, tmp_path / "families.model"]).findings
    (alone,) = tocsin.scan(member, model=model_for_corpus, all=True).findings
    assert (both.score, both.details["label"]) == (alone.score, family)


def test_compare_shows_each_view_and_their_fusion(families):
    options = TrainOptions(views=("imports", "image"), folds=2, scan=ScanOptions(jobs=1))
    results = compare("pe", [str(families[0])], ["c45"], options)
    assert {result.method for result in results} == {"c45 on imports", "c45 on image", "c45 on imports+image"}


@pytest.mark.parametrize("method", ["knn", "cnn"])
def test_a_folder_of_pictures_can_be_trained_on(method, tmp_path):
    if method == "cnn":
        pytest.importorskip("torch", reason="needs the neural extra")
    rng = np.random.default_rng(0)
    stripes = np.tile(np.arange(64) % 8 * 25, (64, 1))
    for family, pattern in (("upright", stripes), ("level", stripes.T)):
        (tmp_path / family).mkdir()
        for number in range(8):
            Image.fromarray((pattern + rng.integers(0, 60, (64, 64))).astype(np.uint8)).save(
                tmp_path / family / f"{number}.png"
            )
    parameters = {"epochs": 2} if method == "cnn" else {}
    options = TrainOptions(method=method, views=("image",), folds=1, parameters=parameters)
    _, evaluation = train("pe", [str(tmp_path)], tmp_path / "pictures.model", options)
    assert evaluation.figures["accuracy"].value == 1
    (finding,) = tocsin.scan(
        tmp_path / "level" / "0.png", kind="pe", model=tmp_path / "pictures.model", all=True
    ).findings
    assert finding.details["likeliest"] == "level"


@pytest.mark.slow
def test_the_manuals_commands(run_documented, families, tmp_path):
    root, held_back = families
    shutil.copytree(root, tmp_path / "samples")
    shutil.copy(next(iter(held_back.values())), tmp_path / "new.exe")
    run_documented("docs/families.md", tmp_path, {"pe samples/": "pe samples/ --folds 1"}, env={"TOCSIN_JOBS": "1"})
    assert (tmp_path / "samples.index").exists()
