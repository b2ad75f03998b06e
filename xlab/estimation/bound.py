"""The Cramér-Rao bound on ‖ĥ − h‖², from the Fisher information of each channel's own geometry.

With J = ∂h/∂θ over every path's gain, angle and (if near) distance, F = (2/σ²)·Re(JᴴJ), and an
unbiased estimator has E‖ĥ − h‖² ≥ tr(J·F⁺·Jᴴ). That is σ²/2 for each parameter that the array can
tell apart: about 2σ² for a near path and 1.5σ² for a far one. Biased estimators can pass it.
"""

import numpy as np

from xlab.channels.geometry import positions, steering
from xlab.channels.hybrid import Paths
from xlab.checks import Array


def cramer_rao(paths: Paths, antennas: int, noise_var: float, wavelength: float = 0.01) -> Array:
    """The bound on ‖ĥ − h‖² for each channel of `paths`."""
    result = np.empty(len(paths.angle))
    block = max(1, 2**15 // (paths.angle.shape[1] * antennas))
    offset = positions(antennas, wavelength)
    for start in range(0, len(result), block):
        rows = slice(start, start + block)
        sine, inverse = np.sin(paths.angle[rows]), 1 / paths.distance[rows]
        wave = steering(antennas, sine, inverse, wavelength) * paths.gain[rows, :, None]
        by_sine, by_inverse = _slopes(offset, sine[..., None], inverse[..., None])
        by_inverse *= inverse[..., None] > 0  # a far path has no distance to find
        columns = np.concatenate([wave, *(1j * wave * s for s in (1, by_sine, by_inverse))], 1)
        jacobian = columns.view(np.float64)
        # The bound does not depend on the parameters' units, so choose ones that condition F well.
        jacobian /= np.linalg.norm(jacobian, axis=2, keepdims=True) + 1e-300
        gram = jacobian @ jacobian.swapaxes(1, 2)
        inverse_fisher = np.linalg.pinv(gram, 1e-12, hermitian=True) * (noise_var / 2)
        result[rows] = (inverse_fisher * gram).sum((1, 2))
    return result


def _slopes(offset: Array, sine: Array, inverse: Array) -> tuple[Array, Array]:
    """The derivatives of r_m − r by sin φ and by 1/r."""
    ratio = np.sqrt(np.abs(1 + offset * inverse * (offset * inverse - 2 * sine))) + 1e-12  # r_m/r
    bend = offset**2 * (1 - sine**2) / (ratio * (ratio + 1 - offset * inverse * sine) + 1e-12)
    return -offset / ratio, bend
