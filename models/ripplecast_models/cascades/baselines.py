"""The paper's baselines. Each gives a final size, or NaN, from a moment with one sorted bin to a repost."""

import math
from collections.abc import Sequence

import numpy as np

from ripplecast_models.cascades.kernel import REACH, TIME, Floats
from ripplecast_models.cascades.moments import Moment

DPM_BIN = 300.0
DPM_GAMMAS = -np.geomspace(1.001, 20, 400)
# RPM's feasible set; slower decays forecast many times too much. Its clock starts at 1 s, past the pole.
RPM_GAMMAS = np.linspace(1.5, 3.5, 41)
RPM_ALPHAS = np.geomspace(0.001, 0.1, 9)


def log_linear(past: Sequence[Moment], finals: Floats, moments: Sequence[Moment]) -> Floats:
    """`lr`: every cascade grows by the geometric mean of the factors by which the `past` ones did."""
    factor = math.exp(np.log(finals / [each.reposts for each in past]).mean())
    return np.array([factor * each.reposts for each in moments])


def log_linear_with_degree(past: Sequence[Moment], finals: Floats, moments: Sequence[Moment]) -> Floats:
    """`lr-d`: least squares on the logs of the size, the total followers and the author's."""
    coefficients = np.linalg.lstsq(_degree_terms(past), np.log(finals))[0]
    return np.maximum(np.exp(_degree_terms(moments) @ coefficients), [each.reposts for each in moments])


def _degree_terms(moments: Sequence[Moment]) -> Floats:
    """Unknown follower counts are 0."""
    authors = np.array([each.author_followers or 0.0 for each in moments])
    reach = authors + [each.bins[:, REACH].sum() for each in moments]
    sizes = np.log([each.reposts for each in moments])
    return np.column_stack([np.ones(len(moments)), sizes, np.log1p(reach), np.log1p(authors)])


def dynamic_poisson(moment: Moment, horizon: float) -> float:
    """`dpm`: `k` bins after its peak, the rate is the peak's times `(k + 1)^gamma`."""
    whole_bins = int(moment.age // DPM_BIN)
    counts = np.bincount((moment.bins[:, TIME] // DPM_BIN).astype(int), minlength=whole_bins)[:whole_bins]
    while len(counts) > 1:
        peak = int(counts.argmax())
        height, counts = counts[peak], counts[peak + 1 :]
        lags = np.arange(len(counts)) + 2.0
        # The likelihood falls at gamma = -1 just when its best gamma is lower, and the integral converges.
        if (counts - height / lags) @ np.log(lags) < 0:
            likelihoods = DPM_GAMMAS * (counts @ np.log(lags)) - height * (lags ** DPM_GAMMAS[:, None]).sum(1)
            power = DPM_GAMMAS[likelihoods.argmax()] + 1
            since_peak = np.array([moment.age, horizon]) / DPM_BIN - (whole_bins - len(counts)) + 1.5
            return float(moment.reposts + height * np.diff(since_peak**power)[0] / power)
    return math.nan


def reinforced_poisson(moment: Moment, horizon: float) -> float:
    """`rpm`: the rate is `c t^-gamma r(R)`. The best `c` has a closed form; the rest come from a grid."""
    reposts, powers = moment.reposts, 1 - RPM_GAMMAS
    times = np.concatenate([[0.0], moment.bins[:, TIME], [moment.age, horizon]]) + 1
    steps = np.diff(times[:, None] ** powers / powers, axis=0)
    pulls = np.expm1(-RPM_ALPHAS[:, None] * np.arange(1, reposts + 2)) / np.expm1(-RPM_ALPHAS[:, None])
    exposures = pulls @ steps[:-1]
    if not (exposures > 0).all():
        return math.nan
    likelihoods = (
        np.log(pulls[:, :-1]).sum(1, keepdims=True)
        - RPM_GAMMAS * np.log(times[1:-2]).sum()
        - reposts * np.log(exposures)
    )
    row, column = np.unravel_index(likelihoods.argmax(), likelihoods.shape)
    alpha, c = RPM_ALPHAS[row], reposts / exposures[row, column]
    # With u = α (R + 1), the mean-field equation makes log(e^u - 1) linear in the integral of t^-gamma.
    now = alpha * (reposts + 1)
    then = now + math.log(-math.expm1(-now)) - alpha * c * steps[-1, column] / math.expm1(-alpha)
    return max(float(np.logaddexp(0, then) / alpha - 1), reposts)
