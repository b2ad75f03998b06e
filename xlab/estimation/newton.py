"""NOMP's compiled core: `path_search.py` again, for a half-wavelength line with no combiner.

It also follows a wave that is too near for one chirp to match, and shrinks doubtful paths.
Lengths are in half wavelengths and amplitudes in units of σ. A path is a row of four numbers:
the real and imaginary parts of its gain, sin φ, and 1/r. Signals are 2 × M: real, imaginary.
"""

from functools import lru_cache

import numpy as np
import scipy.fft

from xlab import threads
from xlab.channels.polar import chirps
from xlab.channels.system import INVERSE_DISTANCE, U
from xlab.checks import Array
from xlab.estimation.path_search import Search

compiled = threads.compiled(fastmath=True, error_model="numpy")
F = np.float32


def _parts(rows: Array) -> Array:
    """All the real parts and then all the imaginary ones."""
    return np.ascontiguousarray(np.concatenate([rows.real, rows.imag], 1))


@lru_cache(8)
def _chirps(search: Search) -> Array:
    return _parts(chirps(search.system, search.curvatures)[0])


def pursue(y: Array, search: Search) -> tuple[Array, Array, Array, Array]:
    """Each channel's geometry, gains, number of paths and residual."""
    (count, antennas), unit = y.shape, search.system.wavelength / 2
    parts, rings, bends = _parts(y), _chirps(search), search.curvatures * unit
    limits = bends, search.greatest_inverse_distance * unit, search.threshold
    paths = np.zeros((count, search.most_paths, 4))
    counts, residuals = np.zeros(count, np.int64), parts.copy()
    block = max(1, 2**16 // rings.size)
    bins = scipy.fft.next_fast_len(2 * antennas)
    scratch = np.empty((min(block, count), len(rings), 2 * bins), F)
    for start in range(0, count, block):
        live = np.arange(start, min(count, start + block))
        while len(live):
            _dechirp(residuals, live, rings, scratch)
            signals = scratch[: len(live)].view(np.complex64)
            spectra = scipy.fft.fft(signals, overwrite_x=True).view(F)
            live = live[_extend(parts, spectra, *limits, live, paths, counts, residuals)]
    paths[np.arange(search.most_paths) >= counts[:, None]] = 0
    geometry = np.zeros_like(paths)
    geometry[..., U], geometry[..., INVERSE_DISTANCE] = paths[..., 2], paths[..., 3] / unit
    residual = residuals[:, :antennas] + 1j * residuals[:, antennas:]
    return geometry, paths[..., 0] + 1j * paths[..., 1], counts, residual


@compiled
def _products(rows: Array, vector: Array, out: Array) -> None:
    """rows·vector. BLAS would start threads of its own, which fight ours over so little work."""
    for i in range(len(rows)):
        total, row = F(0), rows[i]
        for m in range(len(vector)):
            total += row[m] * vector[m]
        out[i] = total


@compiled
def _wave(offset: Array, path: Array, out: Array) -> None:
    """Equation 5 and its derivatives: out[k] = ∂h/∂path[k], each 2 × M."""
    real, imaginary, sine, inverse = F(path[0]), F(path[1]), F(path[2]), F(path[3])
    size = len(offset)
    cos, sin, by_sine, by_inverse = out[0, :size], out[0, size:], out[2, :size], out[3, :size]
    for m in range(size):
        n = offset[m]
        gap = n * (n * inverse - F(2) * sine)
        ratio = np.sqrt(abs(F(1) + gap * inverse)) + F(1e-9)  # r_m/r
        turns = F(-0.5) * gap / (ratio + F(1))
        # sin and cos of the half angle by polynomial, which vectorises where libm does not
        x = F(np.pi) * (turns - np.rint(turns))
        x2 = x * x
        s = x * (F(0.99999660) + x2 * (F(-0.16664824) + x2 * (F(8.30629e-3) - x2 * F(1.8363e-4))))
        c = F(0.99999995) + x2 * (
            F(-0.49999905) + x2 * (F(4.1663583e-2) + x2 * (F(-1.385369e-3) + x2 * F(2.31539e-5)))
        )
        cos[m], sin[m] = c * c - s * s, F(2) * s * c
        by_sine[m] = F(np.pi) * n / ratio
        by_inverse[m] = -by_sine[m] * n * (F(1) - sine * sine) / (ratio + F(1) - n * inverse * sine)
    for row in range(1, 4):
        first, second = out[row, :size], out[row, size:]
        if row == 1:
            for m in range(size):
                first[m], second[m] = -sin[m], cos[m]
        else:
            for m in range(size):
                second[m] = first[m] * (real * cos[m] - imaginary * sin[m])
                first[m] *= -(real * sin[m] + imaginary * cos[m])


@compiled
def _misfit(y: Array, offset: Array, paths: Array, jacobian: Array, residual: Array) -> float:
    """Fill in the Jacobian and the residual, and return the residual's energy."""
    for m in range(len(y)):
        residual[m] = y[m]
    for p in range(len(paths)):
        _wave(offset, paths[p], jacobian[4 * p : 4 * p + 4])
        real, imaginary = F(paths[p, 0]), F(paths[p, 1])
        first, second = jacobian[4 * p], jacobian[4 * p + 1]
        for m in range(len(y)):
            residual[m] -= real * first[m] + imaginary * second[m]
    total = F(0)
    for m in range(len(y)):
        total += residual[m] * residual[m]
    return total  # type: ignore[return-value]


@compiled
def _solve(gram: Array, gradient: Array, damping: float, size: int) -> Array:
    """Cholesky's method. The floors on the diagonal keep a weak path's step within a beamwidth."""
    count = len(gradient)
    factor, step = np.empty((count, count)), np.empty(count)
    floors = (1e-3, 1e-3, 0.5 * size**2, 0.01 * float(size) ** 3)
    for i in range(count):
        row = factor[i]
        for j in range(i + 1):
            total, other = float(gram[i, j]), factor[j]
            for k in range(j):
                total -= row[k] * other[k]
            if j < i:
                row[j] = total * other[j]
            else:
                extra = damping * gram[i, i] + floors[i % 4]
                row[i] = 1 / np.sqrt(max(total, 0) + extra)
        total = float(gradient[i])
        for k in range(i):
            total -= row[k] * step[k]
        step[i] = total * row[i]
    for i in range(count - 1, -1, -1):
        step[i] *= factor[i, i]
        for k in range(i):
            step[k] -= factor[i, k] * step[i]
    return step


@compiled
def refine(
    y: Array, offset: Array, paths: Array, limit: float, rounds: int, residual: Array
) -> float:
    """Move all `paths` jointly to fit y, with 1/r from 0 to `limit`. Returns the energy left."""
    jacobian = np.empty((4 * len(paths), len(y)), F)
    gram, gradient = np.empty((len(jacobian), len(jacobian)), F), np.empty(len(jacobian), F)
    left, trial, damping = _misfit(y, offset, paths, jacobian, residual), paths.copy(), 1e-4
    for _ in range(rounds if len(paths) else 0):
        _products(jacobian, residual, gradient)
        for p in range(len(paths)):  # a distance that presses on its limit stays there
            if paths[p, 3] <= 0.0 and gradient[4 * p + 3] < 0:
                jacobian[4 * p + 3], gradient[4 * p + 3] = 0, 0
        for i in range(len(jacobian)):
            _products(jacobian[: i + 1], jacobian[i], gram[i])
        step = _solve(gram, gradient, damping, len(offset))
        promised = 0.0
        for i in range(len(step)):
            promised += step[i] * gradient[i]
            trial[i // 4, i % 4] = paths[i // 4, i % 4] + step[i]
        if promised < 0.03:
            break
        for path in trial:
            if abs(path[2]) > 1:  # the two ends of the angle range are one plane wave
                path[2] -= 2 * np.sign(path[2])
                sign = np.cos(2 * np.pi * offset[0])
                path[0], path[1] = path[0] * sign, path[1] * sign
            path[3] = min(max(path[3], 0.0), limit)
        now = _misfit(y, offset, trial, jacobian, residual)
        if now < left:
            settled = left - now < 1.0 and promised < 2.0
            left, damping = now, max(damping / 10, 1e-5)
            for i in range(len(step)):
                paths[i // 4, i % 4] = trial[i // 4, i % 4]
            if settled:
                break
        else:
            _misfit(y, offset, paths, jacobian, residual)
            damping = max(damping * 10, 1e-2)
    return left


@compiled
def _fit_one(
    y: Array, offset: Array, path: Array, limit: float, centre: float, half: float
) -> float:
    """Fit one path to the antennas within `half` of `centre`; return the energy it explains."""
    size = len(offset)
    first, last = max(0, int(size / 2 + centre - half)), min(size, int(size / 2 + centre + half))
    part = np.concatenate((y[first:last], y[size + first : size + last]))
    waves, scratch = np.empty((4, len(part)), F), np.empty(len(part), F)
    _wave(offset[first:last], path[0], waves)
    gains = np.empty(2, F)
    _products(waves[:2], part, gains)
    path[0, 0], path[0, 1] = gains[0] / (last - first), gains[1] / (last - first)
    return (part * part).sum() - refine(part, offset[first:last], path, limit, 4, scratch)


@compiled
def _new_path(
    residual: Array, offset: Array, sine: float, bend: float, limit: float
) -> tuple[Array, float]:
    """The spherical wave behind the chirp π·(sine·n − bend·n²/2), and the energy it explains.

    On a long array a chirp matches only a stretch of the wave. Each stretch is then tried: the
    source is placed by the direction and curvature there, and fitted on more and more antennas.
    """
    size = len(offset)
    # What the chirp leaves of the wave's phase at the array's ends [rad], by Taylor's series.
    cubic = 0.6 * np.pi * (size / 2) ** 3 * bend**2 * abs(sine) / max(1 - sine**2, 0.05)
    quartic = np.pi / 8 * (size / 2) ** 4 * bend**3
    stretches = 0 if cubic + quartic < 1 else 2 + 2 * min(int((cubic + quartic) ** (1 / 3)), 8)
    best, most = np.zeros((1, 4)), -1.0
    for stretch in range(-1, stretches + (stretches > 0)):
        centre = 0.0 if stretch < 0 else (stretch / stretches - 0.5) * 0.8 * size
        local = (sine - bend * centre + 1) % 2 - 1
        inverse = min(max(bend / max(1 - local**2, 1e-6), 0.0), limit)
        ratio = np.sqrt(max(1 + centre * inverse * (2 * local + centre * inverse), 1e-6))
        path = np.zeros((1, 4))
        path[0, 2], path[0, 3] = (local + centre * inverse) / ratio, inverse / ratio
        if stretch >= 0:
            if stretches > 8:
                _fit_one(residual, offset, path, limit, centre, size / 16)
            _fit_one(residual, offset, path, limit, centre, size / 6)
            _fit_one(residual, offset, path, limit, centre, size / 2.5)
        explained = _fit_one(residual, offset, path, limit, 0.0, size / 1.0)
        if explained > most:
            best, most = path, explained
    return best, most


@compiled
def _dechirp(residuals: Array, live: Array, chirps: Array, out: Array) -> None:
    """Each live residual times each chirp, zero-padded, in interleaved parts: the FFT's input."""
    size = residuals.shape[1] // 2
    for i, row in enumerate(live):
        real, imaginary = residuals[row, :size], residuals[row, size:]
        for ring in range(len(chirps)):
            cos, sin, line = chirps[ring, :size], chirps[ring, size:], out[i, ring]
            for m in range(size):
                line[2 * m] = real[m] * cos[m] - imaginary[m] * sin[m]
                line[2 * m + 1] = real[m] * sin[m] + imaginary[m] * cos[m]
            line[2 * size :] = 0


@compiled
def _extend(
    y: Array,
    spectra: Array,
    bends: Array,
    limit: float,
    threshold: float,
    live: Array,
    paths: Array,
    counts: Array,
    residuals: Array,
) -> Array:
    """Give each live channel the path at its spectrum's peak, refit, and say which go on."""
    size, bins = y.shape[1] // 2, spectra.shape[2] // 2
    offset = (np.arange(size) - (size - 1) / 2).astype(F)
    going, power = np.zeros(len(live), np.bool_), np.empty(len(bends) * bins, F)
    bits = power.view(np.int32)  # positive floats sort as integers, whose maximum vectorises
    for i, row in enumerate(live):
        spectrum, top = spectra[i].ravel(), np.int32(0)
        for k in range(len(power)):
            power[k] = spectrum[2 * k] ** 2 + spectrum[2 * k + 1] ** 2
        for k in range(len(power)):
            top = max(top, bits[k])
        peak = 0
        while bits[peak] != top:
            peak += 1
        count, sine = counts[row], (2 * (peak % bins) / bins + 1) % 2 - 1
        if power[peak] > 0.65 * threshold * size:  # the grid hides up to a third of a peak
            path, explained = _new_path(residuals[row], offset, sine, bends[peak // bins], limit)
            if explained > threshold:
                for k in range(4):
                    paths[row, count, k] = path[0, k]
                count += 1
                going[i] = count < paths.shape[1]
        rounds = 3 if count <= 14 else int(count % 4 == 0)
        refine(y[row], offset, paths[row, :count], limit, rounds, residuals[row])
        if not going[i]:
            count = _drop_idle(y[row], offset, paths[row, :count], limit, threshold, residuals[row])
        counts[row] = count
    return going


@compiled
def _drop_idle(
    y: Array, offset: Array, paths: Array, limit: float, threshold: float, residual: Array
) -> int:
    """Remove paths that later ones made needless, and shrink the gains of doubtful ones."""
    count, size = 0, len(offset)
    for p in range(len(paths)):
        if (paths[p, 0] ** 2 + paths[p, 1] ** 2) * size > threshold / 2:
            for k in range(4):
                paths[count, k] = paths[p, k]
            count += 1
    if count < len(paths):
        refine(y, offset, paths[:count], limit, 4, residual)
    for path in paths[:count]:
        strength = (path[0] ** 2 + path[1] ** 2) * size + 1e-9
        trust = max(0, 1 - 1.5 / strength) / (1 + np.exp(max(threshold + 1.5 - strength, -30)))
        path[0], path[1] = path[0] * trust, path[1] * trust
    refine(y, offset, paths[:count], limit, 0, residual)
    return count
