"""The model file: one safetensors file with a JSON manifest in its header, so that it holds data and never code."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from tocsin.errors import TocsinError
from tocsin.intake.output import replacing
from tocsin.models.calibration import Calibration

FORMAT_VERSION = 1
_SIGNATURE = b'{"__metadata__":{"tocsin":'
_LENGTH_PREFIX = 8


class Card(msgspec.Struct, kw_only=True):
    """What a user must know before trusting the model."""

    data: str = ""
    split: str = ""
    figures: dict[str, float] = {}
    notes: list[str] = []


class Manifest(msgspec.Struct, kw_only=True):
    """Everything in a model but its weights. `settings` is the kind's own, and holds any JSON."""

    kind: str
    method: str
    features: str = "default"
    feature_version: int = 1
    thresholds: dict[str, float] = {}
    """The lowest score of each verdict: `suspicious`, and `malicious` where the model can tell."""
    settings: dict[str, Any] = {}
    card: Card = msgspec.field(default_factory=Card)


class _Version(msgspec.Struct):
    format: int


class _Header(_Version):
    manifest: msgspec.Raw
    sha256: str


@dataclass
class Model:
    """A trained model or baseline of any kind."""

    manifest: Manifest
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    blobs: dict[str, bytes] = field(default_factory=dict)
    calibration: Calibration | None = None
    digest: str = ""
    """The checksum of the saved file's content; empty until the model is saved or loaded."""

    @property
    def name(self) -> str:
        """Name and version, for a finding's `model` field."""
        return f"{self.manifest.kind}-{self.manifest.method} {self.digest[:12]}".strip()

    def save(self, path: Path) -> None:
        """Write the file atomically: a failure leaves an earlier one as it was."""
        tensors = {f"array/{name}": np.require(array, requirements="C") for name, array in self.arrays.items()}
        tensors |= {f"blob/{name}": np.frombuffer(blob, np.uint8) for name, blob in self.blobs.items()}
        if self.calibration is not None:
            tensors["calibration/points"] = np.stack([self.calibration.scores, self.calibration.rates])
            tensors["calibration/exposure"] = np.array([self.calibration.exposure])
        manifest = msgspec.json.encode(self.manifest, order="deterministic")
        self.digest = _checksum(manifest, tensors)
        header = msgspec.json.encode(_Header(FORMAT_VERSION, msgspec.Raw(manifest), self.digest))
        with replacing(path) as draft:
            draft.write_bytes(safetensors.numpy.save(tensors, metadata={"tocsin": header.decode()}))


def peek(path: Path) -> Manifest | None:
    """Read only the manifest. None means that the file is something else, such as a LightGBM text model."""
    return _read(path, weights=False)[0] if _has_signature(path) else None


def load(path: Path, *, kind: str | None = None, feature_version: int | None = None) -> Model:
    """Read and check a model, and refuse it unless it has the given kind and version of features."""
    if not _has_signature(path):
        raise TocsinError(f"{path}: not a tocsin model file, or one with a damaged header")
    manifest, header, tensors = _read(path, weights=True)
    if _checksum(bytes(header.manifest), tensors) != header.sha256:
        raise TocsinError(f"{path}: damaged model file: its checksum does not match")
    if kind not in (None, manifest.kind):
        raise TocsinError(f"{path}: this is a model for {manifest.kind}, not for {kind}")
    if feature_version not in (None, manifest.feature_version):
        raise TocsinError(
            f"{path}: the model needs version {manifest.feature_version} of the {manifest.kind} features, and this "
            f"tocsin has version {feature_version}; upgrade tocsin or train the model again"
        )
    calibration = None
    if (points := _section(tensors, "calibration/")).keys() == {"points", "exposure"}:
        calibration = Calibration(points["points"][0], points["points"][1], float(points["exposure"][0]))
    blobs = {name: blob.tobytes() for name, blob in _section(tensors, "blob/").items()}
    return Model(manifest, _section(tensors, "array/"), blobs, calibration, header.sha256)


def _has_signature(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(_LENGTH_PREFIX + len(_SIGNATURE))[_LENGTH_PREFIX:] == _SIGNATURE
    except OSError as error:
        raise TocsinError(f"{path}: cannot read the model: {error.strerror}") from error


def _read(path: Path, *, weights: bool) -> tuple[Manifest, _Header, dict[str, NDArray[Any]]]:
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            text = file.metadata()["tocsin"]
            if (version := msgspec.json.decode(text, type=_Version).format) > FORMAT_VERSION:
                raise TocsinError(
                    f"{path}: model format {version} is newer than this tocsin reads ({FORMAT_VERSION}); upgrade tocsin"
                )
            header = msgspec.json.decode(text, type=_Header)
            names = file.keys() if weights else []
            tensors = {name: file.get_tensor(name) for name in names}
            return msgspec.json.decode(header.manifest, type=Manifest), header, tensors
    except (safetensors.SafetensorError, msgspec.DecodeError, TypeError) as error:
        raise TocsinError(f"{path}: damaged model file: {error}") from error


def _section(tensors: dict[str, NDArray[Any]], prefix: str) -> dict[str, NDArray[Any]]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def _checksum(manifest: bytes, tensors: dict[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256(manifest)
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype.str} {tensor.shape}".encode())
        digest.update(tensor.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
