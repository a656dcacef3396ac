"""Calibrating a neural model: its logits are multiplied by one number, the sharpness, before the softmax.

That is temperature scaling (Guo et al., 2017). The best class never changes.
"""

import math

from scipy import optimize, special

from wordweft.models.scores.calibration import Matrix, Rows, as_rows

_LOG_SHARPNESS_LIMIT = 15


def sharpened(logits: Matrix, sharpness: float | None) -> Matrix:
    """Probabilities. A model that is not calibrated has no sharpness."""
    return special.softmax((sharpness or 1.0) * logits, axis=1)


def fit_sharpness(held_out: Matrix, targets: Rows, typical: Matrix, weights: Matrix | None = None) -> float:
    """The sharpness at which the mean confidence of the `held_out` scores equals their accuracy.

    One imaginary row joins them, which is as confident as the `typical` scores are and halfway between a
    guess and always right. So a few rows that are all right do not give certainty, and none will do.
    `weights` are the held-out rows' sample weights.
    """
    chance, worth = 1 / typical.shape[1], as_rows(weights, len(targets))
    right = max(worth @ (held_out.argmax(axis=1) == targets), chance * worth.sum()) + (1 + chance) / 2

    def excess(log_sharpness: float) -> float:
        real, imaginary = (
            sharpened(scores, math.exp(log_sharpness)).max(axis=1) for scores in (held_out, typical)
        )
        return float((worth.astype(real.dtype) * real).sum() + imaginary.mean() - right)

    if excess(-_LOG_SHARPNESS_LIMIT) * excess(_LOG_SHARPNESS_LIMIT) >= 0:  # The classes' scores are tied.
        return 1.0
    return math.exp(optimize.brentq(excess, -_LOG_SHARPNESS_LIMIT, _LOG_SHARPNESS_LIMIT))
