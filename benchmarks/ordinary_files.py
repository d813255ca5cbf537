"""Ordinary scripts and documents from public packages: `python -m benchmarks.ordinary_files FOLDER`.

The packages are split in two. One half guided the design and gives the rates for PDFs; the other is only measured.
Nothing in them is installed or run.
"""

import hashlib
import io
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

PACKAGES = {
    "design": {
        "debian": """r-doc-pdf libreoffice-common python3-docx latex-make asymptote-doc texlive-base git adduser
            cmake-data tango-icon-theme""",
        "pypi": "virtualenv pywinrm python-pptx pyinstaller docxtpl xlwings buildbot-worker",
        "npm": "node-windows regedit cordova-windows node-gyp mammoth pdf-parse word-extractor",
    },
    "test": {
        "debian": """texlive-latex-base-doc maxima-doc ant maven tomcat10-common devscripts python3-xlrd
            hicolor-icon-theme libspreadsheet-parseexcel-perl libspreadsheet-writeexcel-perl python-odf-doc
            breeze-cursor-theme scribus-template""",
        "pypi": "ansible scons azure-cli docx2python",
        "npm": """react-native-windows windows-build-tools npm-windows-upgrade azure-pipelines-task-lib pm2 winattr
            textract lodash jquery bootstrap-icons windows-shortcuts npm rtf-parser officegen""",
    },
}
_ENDINGS = frozenset(
    "ps1 psm1 bat cmd vbs wsf js sh py pl pdf doc docx xls xlsx xlsm xlam pptx odt ods ott otp rtf svg lnk".split()  # noqa: SIM905
)
# So that no one package fills the sample.
_MOST_OF_A_SORT = 60
_MOST_FOR_WINDOWS = 300
_LARGEST = 4 << 20
_FETCH = {
    "debian": ["apt-get", "download", "-qq"],
    "pypi": [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary", ":all:"],
    "npm": ["npm", "pack", "--silent", "--ignore-scripts"],
}


def _members(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.suffix == ".whl":
        with zipfile.ZipFile(path) as wheel:
            yield from ((name, wheel.read(name)) for name in wheel.namelist())
        return
    is_debian = path.suffix == ".deb"
    content = subprocess.check_output(["dpkg-deb", "--fsys-tarfile", path]) if is_debian else path.read_bytes()
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        yield from ((entry.name, archive.extractfile(entry).read()) for entry in archive if entry.isfile())


def collect(folder: Path) -> None:
    seen = set()
    for half, registries in PACKAGES.items():
        (folder / half).mkdir(parents=True, exist_ok=True)
        for registry, package in ((registry, name) for registry, names in registries.items() for name in names.split()):
            counts = Counter()
            with tempfile.TemporaryDirectory() as scratch:
                if subprocess.run([*_FETCH[registry], package], cwd=scratch, capture_output=True).returncode:
                    print(f"{package} could not be fetched", file=sys.stderr)
                for name, content in (member for path in Path(scratch).iterdir() for member in _members(path)):
                    ending, digest = name.rpartition(".")[2].lower(), hashlib.sha256(content).hexdigest()
                    most = _MOST_FOR_WINDOWS if ending in ("ps1", "psm1", "bat", "cmd", "vbs") else _MOST_OF_A_SORT
                    if (
                        ending in _ENDINGS
                        and 0 < len(content) < _LARGEST
                        and digest not in seen
                        and counts[ending] < most
                    ):
                        seen.add(digest)
                        counts[ending] += 1
                        (folder / half / f"{package}-{digest[:8]}-{Path(name).name}").write_bytes(content)


if __name__ == "__main__":
    collect(Path(sys.argv[1]))
