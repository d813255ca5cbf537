"""Applying a model from `tocsin train table` to new rows."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl

from tocsin.detectors.base import Detector, Recording
from tocsin.detectors.table import KIND
from tocsin.detectors.table.read import Table, read_tables
from tocsin.detectors.table.training import TRAINER
from tocsin.errors import TocsinError
from tocsin.findings import Finding, Reason, stable_id
from tocsin.learn.arrays import dense
from tocsin.learn.columns.encoding import match_columns
from tocsin.learn.predictor import Contribution, Predictor
from tocsin.models import choice, modelfile
from tocsin.models.thresholds import Thresholds


class TableDetector(Detector[Table]):
    @cached_property
    def model(self) -> modelfile.Model:
        if (model := choice.chosen(self.options.models, KIND.name, TRAINER.feature_version)) is None:
            raise TocsinError("a table needs --model, with a model from `tocsin train table`")
        return model

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor.from_model(self.model)

    def read(self, recording: Recording) -> Iterator[Table]:
        return read_tables(recording)

    def features(self, batch: Table) -> pl.DataFrame:
        """The matrix that the model sees."""
        numbers, rows = self._typed(batch)
        matrix = pl.DataFrame(dense(self.predictor.matrix(rows)), self.predictor.feature_names(), orient="row")
        return matrix.insert_column(0, numbers.alias("row number" if "row" in matrix.columns else "row"))

    def findings(self, batch: Table) -> Iterator[Finding]:
        numbers, rows = self._typed(batch)
        if rows.is_empty():
            return
        predictor, source = self.predictor, batch.part.source.name
        thresholds = Thresholds.of(self.model, KIND.unit, KIND.budget(self.options))
        predictions = predictor.predict(rows)
        flagged = predictions.scores >= thresholds.suspicious
        labels = predictions.labels(predictor.harmless, flagged)
        if thresholds.calibration is None:
            batch.part.coverage.note(
                "the model knows no harmless class, so it flags nothing; --all lists each row's class"
            )
        shown = np.flatnonzero(flagged | self.options.all)
        explained = iter(predictor.explain(rows[np.flatnonzero(flagged)]) if flagged.any() else ())
        rates = thresholds.each_false_alarms(predictions.scores[shown])
        for at, rate, row in zip(shown.tolist(), rates, rows[shown].iter_rows(named=True), strict=True):
            label = str(labels[at])
            title = "Unlike the normal rows" if flagged[at] else "Like the normal rows"
            yield Finding(
                id=stable_id("table", numbers[at], *row.values()),
                kind="table",
                source=source,
                subject=str(numbers[at]),
                verdict="suspicious" if flagged[at] else "unflagged",
                score=float(predictions.scores[at]),
                title=f"Classed as {label}" if predictor.classes else title,
                reasons=[_reason(each, row[each.column]) for each in next(explained)] if flagged[at] else [],
                false_alarms=rate,
                model=self.model.name,
                details={"label": label} if predictor.classes else {},
            )

    def _typed(self, table: Table) -> tuple[pl.Series, pl.DataFrame]:
        """The rows that can be scored, with their numbers, and with the columns and types that the model knows."""
        encoder, coverage = self.predictor.encoder, table.part.coverage
        assert encoder is not None
        unreadable = pl.repeat(False, len(table.frame), eager=True)
        columns = []
        for name, found in match_columns(encoder.columns, table.frame.columns).items():
            if name in encoder.categories_ or name in encoder.sequences:
                columns.append(table.text(found).alias(name))
                continue
            values, wrong = table.numbers(found)
            columns.append(values.alias(name))
            if count := int((wrong & ~unreadable).sum()):
                first = wrong.arg_true()[0]
                coverage.read -= count
                coverage.skip(
                    count, f"row {table.first_row + first}: {found} is {table.frame[first, found]!r}, not a number"
                )
                unreadable |= wrong
        numbers = pl.int_range(table.first_row, table.first_row + len(table.frame), eager=True)
        return numbers.filter(~unreadable), pl.DataFrame(columns).filter(~unreadable)


def _reason(contribution: Contribution, value: float | str | None) -> Reason:
    share, column, token, usual = contribution
    if token is not None:
        return Reason(f"{column} {'contains' if f' {token} ' in f' {value} ' else 'lacks'} '{token}'", share)
    shown = "missing" if value is None else f"{value:,.6g}" if isinstance(value, float) else f"'{value}'"
    return Reason(f"{column} is {shown}" + ("" if usual is None else f"; the harmless median is {usual:,.6g}"), share)


DETECTOR = TableDetector
