"""Subjects that a model keeps so that it can be adapted later: a few hashed traits and a score for each."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from tocsin.errors import TocsinError
from tocsin.learn.arrays import Floats
from tocsin.models.modelfile import Model

Traits = NDArray[np.uint16]


class Role(IntEnum):
    """The numbers are stored in model files."""

    REHEARSED = 0
    """Asked to keep its score."""
    APART = 1
    """Harmless, and never learned from. These set the thresholds and rates."""
    THREAT = 2
    """From one of the user's feeds, as is the next."""
    HARMLESS = 3


@dataclass(frozen=True)
class Reference:
    """`frozen` are log-odds from a model that had not seen the subject, and `shifts` what adapting has added."""

    traits: Traits
    roles: NDArray[np.uint8]
    frozen: Floats
    shifts: Floats

    @classmethod
    def of(cls, traits: Traits, roles: NDArray[np.integer], frozen: Floats) -> Reference:
        return cls(traits, roles.astype(np.uint8), frozen, np.zeros(len(frozen)))

    @classmethod
    def joined(cls, parts: Sequence[Reference]) -> Reference:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def take(self, index: NDArray[np.intp] | NDArray[np.bool_]) -> Reference:
        return Reference(*(getattr(self, field.name)[index] for field in fields(self)))

    def store_in(self, model: Model, names: Sequence[str]) -> None:
        """`names` are those of the traits."""
        model.manifest.settings["reference"] = list(names)
        model.blobs["reference"] = zlib.compress(self.traits.T.astype("<u2").tobytes(), 6)
        model.arrays["reference roles"] = self.roles
        model.arrays["reference scores"] = np.stack([self.frozen, self.shifts]).astype(np.float32)

    @classmethod
    def within(cls, model: Model, names: Sequence[str]) -> Reference | None:
        """A trait that is newer than the model is 0."""
        if not (stored := model.manifest.settings.get("reference")):
            return None
        try:
            roles, (frozen, shifts) = model.arrays["reference roles"], model.arrays["reference scores"].astype(float)
            content = zlib.decompressobj().decompress(model.blobs["reference"], 2 * len(stored) * len(roles) or 1)
            columns = dict(zip(stored, np.frombuffer(content, "<u2").reshape(len(stored), len(roles)), strict=True))
        except (KeyError, ValueError, zlib.error) as error:
            raise TocsinError(f"damaged model file: its reference cannot be read: {error}") from error
        absent = np.zeros(len(roles), np.uint16)
        return cls(np.column_stack([columns.get(name, absent) for name in names]), roles, frozen, shifts)
