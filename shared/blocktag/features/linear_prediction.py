"""Linear prediction of each frame, as coefficients and as line spectral pairs."""

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from blocktag.arrays import Floats
from blocktag.compiled import kernel
from blocktag.features.spectrum import BINS, WINDOW_SIZE, Run
from blocktag.features.texture import texture_group

ORDER = 12
NOISE_FLOOR = 1e-6  # As if white noise lay 60 dB below the frame: pure tones stay solvable.
_HALF = ORDER // 2
_Doubles = NDArray[np.float64]

# The autocorrelation is the power spectrum's inverse transform. The window keeps it from wrapping.
_TO_LAGS = np.cos(2 * np.pi * np.outer(np.arange(BINS), np.arange(ORDER + 1)) / WINDOW_SIZE)
_TO_LAGS[[0, -1]] /= 2
_TO_POWERS = np.array(
    [
        np.pad(chebyshev.cheb2poly([0] * n + [2 if n else 1]), (0, _HALF - n))
        for n in range(_HALF + 1)
    ]
)[::-1, ::-1]


def prediction_coefficients(run: Run) -> Floats:
    """`a[1:]` of the error filter `A(z) = 1 + a[1] / z + ...`, by the autocorrelation method."""
    return _error_filters(run)[:, 1:].astype(np.float32)


def line_spectral_pairs(run: Run) -> Floats:
    """The angles of the roots of `A(z) ± A(1/z) / z ** (ORDER + 1)`, rising from 0 to pi."""
    forward = np.pad(_error_filters(run), ((0, 0), (0, 1)))
    # Dividing by 1 ± 1/z removes the roots at 0 and pi. The rest is a polynomial in the cosine.
    signs = (-1.0) ** np.arange(ORDER + 2)
    sums = np.cumsum((forward + forward[:, ::-1]) * signs, axis=1) * signs
    differences = np.cumsum(forward - forward[:, ::-1], axis=1)
    cosines = [_real_roots(half[:, : _HALF + 1] @ _TO_POWERS) for half in (sums, differences)]
    return np.sort(np.arccos(np.hstack(cosines).clip(-1, 1)), axis=1).astype(np.float32)


def _error_filters(run: Run) -> _Doubles:
    lags = np.square(run.magnitudes, dtype=np.float64) @ _TO_LAGS
    lags[:, 0] = lags[:, 0] * (1 + NOISE_FLOOR) + 1e-100
    return _levinson(lags)


@kernel
def _levinson(lags: _Doubles) -> _Doubles:
    filters = np.zeros_like(lags)
    for frame in range(len(lags)):
        a, r = filters[frame], lags[frame]
        a[0], error = 1, r[0]
        for order in range(1, ORDER + 1):
            reflection = 0.0
            for j in range(order):
                reflection -= a[j] * r[order - j] / error
            for j in range(order // 2 + 1):
                low, high = a[j], a[order - j]
                a[j], a[order - j] = low + reflection * high, high + reflection * low
            error *= 1 - reflection * reflection
    return filters


@kernel
def _real_roots(polynomials: _Doubles) -> _Doubles:
    """All roots are real and below 1, so Newton's method walks from there down to each in turn."""
    roots = np.empty((len(polynomials), _HALF))
    for frame in range(len(polynomials)):
        p, x = polynomials[frame], 1.0
        for degree in range(_HALF, 0, -1):
            for _ in range(100):
                value, slope = p[0], 0.0
                for j in range(1, degree + 1):
                    value, slope = value * x + p[j], slope * x + value
                if slope <= 0 or value <= 1e-12 * slope:
                    break
                x -= value / slope
            roots[frame, degree - 1] = x
            for j in range(1, degree):
                p[j] += p[j - 1] * x
    return roots


LPC = texture_group(1, ORDER, prediction_coefficients)
LSP = texture_group(1, ORDER, line_spectral_pairs)
