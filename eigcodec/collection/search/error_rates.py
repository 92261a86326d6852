"""How a threshold on distance trades false accepts against false rejects."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigcodec.linalg.pca import Floats


class Outcomes(NamedTuple):
    true_positives: int
    false_positives: int
    true_negatives: int
    false_negatives: int


@dataclass(frozen=True, eq=False)
class ErrorRates:
    """A trial is accepted when its distance is at most the threshold."""

    genuine: Floats
    """Rising: the distances of trials that should be accepted."""
    impostor: Floats
    """Rising: those that should be rejected."""

    @property
    def thresholds(self) -> Floats:
        """Every distance at which a rate changes."""
        return np.union1d(self.genuine, self.impostor)

    def false_accept(self, thresholds: Floats | float) -> Floats:
        return np.searchsorted(self.impostor, np.asarray(thresholds), "right") / len(self.impostor)

    def false_reject(self, thresholds: Floats | float) -> Floats:
        accepted = np.searchsorted(self.genuine, np.asarray(thresholds), "right")
        return (len(self.genuine) - accepted) / len(self.genuine)

    def outcomes(self, threshold: float) -> Outcomes:
        right, wrong = (
            int(np.count_nonzero(trials <= threshold)) for trials in (self.genuine, self.impostor)
        )
        return Outcomes(right, wrong, len(self.impostor) - wrong, len(self.genuine) - right)

    @property
    def equal_error_rate(self) -> float:
        """Where the two rates cross, interpolated between the thresholds on either side."""
        thresholds = np.concatenate([[-np.inf], self.thresholds])
        accepts, rejects = self.false_accept(thresholds), self.false_reject(thresholds)
        return float(np.interp(0, accepts - rejects, accepts))

    @property
    def best_threshold(self) -> float:
        """The middle of the first range of thresholds that minimises the sum of the two rates."""
        thresholds = self.thresholds
        best = int(np.argmin(np.round(self.false_accept(thresholds) + self.false_reject(thresholds), 12)))
        return float(thresholds[best : best + 2].mean())
