"""The user's own feature tables, judged by the user's own model."""

from tocsin.detectors.kind import Kind

KIND = Kind(package=__name__, finding="row", record="row", unit="row")
