import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tocsin.models.calibration import Calibration


@given(st.lists(st.floats(0, 1), min_size=1, max_size=300), st.floats(0.001, 0.9))
def test_a_threshold_keeps_its_budget_even_with_ties(scores, rate):
    threshold = Calibration.fit(scores).threshold(rate)
    assert np.mean(np.array(scores) >= threshold) <= rate + 1e-9


def test_rates_hold_on_new_scores_after_thinning():
    random = np.random.default_rng(0)
    calibration, fresh = Calibration.fit(random.normal(size=200_000)), random.normal(size=200_000)
    assert len(calibration.scores) <= 3000
    for rate in (0.2, 0.01, 0.001):
        assert np.mean(fresh >= calibration.threshold(rate)) == pytest.approx(rate, rel=0.2)


def test_a_record_score_is_not_called_impossible():
    assert Calibration.fit([0.1, 0.2, 0.3, 0.4]).rate([0.0, 0.3, 0.9]).tolist() == [1.0, 0.5, 0.25]


def test_rates_can_be_per_day():
    assert Calibration.fit([1, 2, 3, 4], exposure=2).rate(3) == 1.0


def test_says_when_the_data_cannot_support_the_rate():
    calibration = Calibration.fit(np.arange(600))
    assert calibration.shortfall(0.01) is None
    assert "5,000" in calibration.shortfall(0.001)
