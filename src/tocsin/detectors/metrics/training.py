"""`tocsin train metrics`: a baseline from recordings of normal load."""

from collections import defaultdict
from collections.abc import Sequence

from tocsin.detectors.learning.trainer import Trainer, TrainOptions, recordings_of, require_read
from tocsin.detectors.metrics import baseline, memory
from tocsin.detectors.metrics.judges import JUDGES, HabitJudge
from tocsin.detectors.metrics.reading import read_series
from tocsin.errors import InputError, TocsinError
from tocsin.models.modelfile import Card, Model
from tocsin.phrases import counted, lasting

_FEWEST_SAMPLES = 2 * memory.TAIL


class MetricsTrainer(Trainer):
    kind = "metrics"
    own_methods = tuple(JUDGES)

    def baseline(self, inputs: Sequence[str], options: TrainOptions) -> Model:
        self.refuse_row_options(options)
        method = options.method or HabitJudge.method
        if options.label or method not in JUDGES:
            raise TocsinError(f"counters learn a baseline, without labels, by the method {' or '.join(JUDGES)}")
        if options.false_alarms and method == HabitJudge.method:
            raise TocsinError("--false-alarms sets the threshold of --method hmm; the default method has fixed margins")
        normal = defaultdict(list)
        with recordings_of(self.kind, inputs, options) as recordings:
            ours = [recording for recording in recordings if recording.kind == self.kind]
            for recording in ours:
                try:
                    for series in read_series(recording, options.scan):
                        normal[series.name].append(series)
                except InputError as error:
                    raise TocsinError(f"{recording.parts[0].source.name}: {error}") from error
            notes = require_read(part.settle() for recording in ours for part in recording.parts)
        usable = {name: [one for one in pieces if len(one) >= _FEWEST_SAMPLES] for name, pieces in normal.items()}
        usable = {name: sorted(pieces, key=lambda one: one.times[0]) for name, pieces in usable.items() if pieces}
        if not usable:
            raise TocsinError(f"a baseline needs a series of at least {_FEWEST_SAMPLES} samples")
        pieces = [one for each in usable.values() for one in each]
        span = lasting(sum(one.times[-1] - one.times[0] for one in pieces) / len(usable))
        card = Card(
            data=f"{counted(sum(map(len, pieces)), 'sample')} of {len(usable)} series, over {span}",
            split="none: all of it is taken as normal",
            notes=notes,
        )
        return baseline.to_model(
            {name: JUDGES[method].learn(each, options.false_alarms) for name, each in usable.items()}, card
        )


TRAINER = MetricsTrainer()
