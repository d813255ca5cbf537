import csv
import gzip
import json
import random
import re
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import pefile
import pytest

from tocsin.ember.features.compact import COMPACT
from tocsin.ember.features.ember import EMBER2024
from tocsin.ember.features.extract import extract
from tocsin.ember.features.parser_warnings import WARNINGS, classify_warnings
from tocsin.ember.features.record import Record
from tocsin.ember.features.strings import string_features

from .damage import damaged, structures


def index(folder):
    with (folder / "index.tsv").open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def rows_with_files(path, folder):
    files = {row["sha256"]: folder / row["file"] for row in index(folder)}
    with gzip.open(path) as lines:
        records = [msgspec.json.decode(line, type=Record) for line in lines]
    pairs = [(row, extract(files[row.sha256].read_bytes()).record) for row in records if row.sha256 in files]
    assert len(pairs) >= 30
    return zip(*pairs, strict=True)


def test_features_equal_the_reference_records(shared, benign_programs):
    rows, extracted = rows_with_files(shared / "pe/ember2024/benign_thrember_raw.jsonl.gz", benign_programs)
    np.testing.assert_array_equal(EMBER2024.vectorise(extracted), EMBER2024.vectorise(rows))
    for row, record in zip(rows, extracted, strict=True):
        for block in ("histogram", "byteentropy", "header", "imports", "exports", "datadirectories", "authenticode"):
            assert getattr(record, block) == getattr(row, block)
    whole = [number for number, record in enumerate(extracted) if not record.shadowed_imports]
    np.testing.assert_array_equal(COMPACT.vectorise(extracted)[whole], COMPACT.vectorise(rows)[whole])


def test_compact_features_of_a_2018_row_equal_those_of_the_file(shared, benign_programs):
    rows, extracted = rows_with_files(shared / "pe/ember2018_layout_benign.jsonl.gz", benign_programs)
    assert len(COMPACT.columns) == 1024
    np.testing.assert_array_equal(COMPACT.vectorise(extracted), COMPACT.vectorise(rows))


def test_warning_columns_follow_the_format(shared):
    assert list(WARNINGS) == (shared / "pe/ember2024/pefile_warnings.txt").read_text().splitlines()


def full_parse(data):
    try:
        pe = pefile.PE(data=data)
    except Exception:
        return None
    exports = getattr(pe, "DIRECTORY_ENTRY_EXPORT", None)
    return (
        classify_warnings(pe.get_warnings()),
        {
            entry.dll.decode(): [(i.name or b"%s:ordinal%d" % (entry.dll, i.ordinal)).decode() for i in entry.imports]
            for entry in getattr(pe, "DIRECTORY_ENTRY_IMPORT", [])
        },
        [(symbol.name or b"ordinal%d" % symbol.ordinal).decode() for symbol in exports.symbols] if exports else [],
        (pe.has_relocs(), pe.has_dynamic_relocs(), len(pe.get_overlay() or b""), pe.get_imphash() or None),
        pytest.approx([section.get_entropy() for section in pe.sections]),
    )


def quick_parse(data):
    program = extract(data)
    record = program.record
    if not record.general.is_pe:
        return None
    flags = record.datadirectories[0]
    return (
        record.pefilewarnings,
        record.imports,
        record.exports,
        (flags.has_relocs, flags.has_dynamic_relocs, record.section.overlay.size, program.imphash),
        [section.entropy for section in record.section.sections],
    )


@pytest.mark.slow
def test_damaged_programs_parse_as_in_pefile(programs, originals=20, copies=20):
    small = [row for row in index(programs) if 8_000 < int(row["size"]) < 40_000]
    warnings = set()
    for row in random.Random(0).sample(small, originals):
        data = (programs / row["file"]).read_bytes()
        spans = structures(data)
        for copy in range(copies):
            broken = damaged(data, spans, f"{row['file']} {copy}")
            result = quick_parse(broken)
            assert result == full_parse(broken), (row["file"], copy)
            warnings.update(result[0] if result else [])
    assert len(warnings) >= 20


def test_damaged_signatures_read_as_in_signify(benign_programs, tmp_path, originals=8, copies=25):
    signed = sorted((row for row in index(benign_programs) if row["signed"] == "1"), key=lambda row: int(row["size"]))
    for row in signed[:originals]:
        data = (benign_programs / row["file"]).read_bytes()
        table = pefile.PE(data=data, fast_load=True).OPTIONAL_HEADER.DATA_DIRECTORY[4]
        spans = [(table.VirtualAddress, table.Size)] * 5 + [(table.VirtualAddress, 200), (table.get_file_offset(), 8)]
        for copy in range(copies):
            name = f"{row['file']}.{copy}"
            (tmp_path / name).write_bytes(damaged(data, spans, name))
    oracle = [sys.executable, Path(__file__).with_name("signify_oracle.py"), tmp_path]
    expected = json.loads(subprocess.run(oracle, capture_output=True, check=True).stdout)
    ours = {name: extract((tmp_path / name).read_bytes()).record.authenticode for name in expected}
    assert {name: found for name, found in ours.items() if found and not expected[name].items() <= found.items()} == {}
    assert 10 < sum(columns["parse_error"] for columns in expected.values()) < len(expected) - 10


# The long forms, as the format states them.
FORMAT_PATTERNS = {
    "ipv6_addr": r"\b(H{1,4}:){7}H{1,4}\b|\b(H{1,4}:){1,7}:\b|\b:H{1,4}(:H{1,4}){1,6}\b".replace("H", "[A-Fa-f0-9]"),
    "btc_wallet": "[13][a-km-zA-HJ-NP-Z1-9]{25,34}",
    "url": r"\b(http|https|ftp)://[a-zA-Z0-9\-._~:?#\[\]@!$&'()*+,;=]+",
    ".click(": "(?i).click",
    "file": "(?i)file",
}
PIECES = [":", "::", "a", "1f", "beef", "g", "_", " ", "\0", "\n", "\x7f", "http://", "/", "Click", "fiLe", "3" * 13]


def test_patterns_count_the_strings_that_the_long_forms_match():
    rng = random.Random(0)
    for _ in range(1000):
        text = "".join(rng.choices(PIECES, k=rng.randint(1, 40)))
        strings = re.findall("[\x20-\x7f]{5,}", text)
        found = string_features(text.encode())
        assert (found.numstrings, found.printables) == (len(strings), len("".join(strings)))
        for name, pattern in FORMAT_PATTERNS.items():
            assert found.string_counts.get(name, 0) == sum(bool(re.search(pattern, string)) for string in strings)


def test_patterns_that_match_all_the_time_are_counted_like_the_others():
    text = b"File, file\n1.2.3.4\0" + b"1" + b"z" * 25 + b"\0nothing\0"
    once = string_features(text).string_counts
    assert once == {"btc_wallet": 1, "file": 1, "ipv4_addr": 1}
    assert string_features(b"cache\0" + text * 200_000).string_counts == {"cache": 1} | dict.fromkeys(once, 200_000)
