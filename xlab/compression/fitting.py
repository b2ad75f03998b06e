"""Pruning and rounding one layer's weights so that its output changes least.

With inputs X (places × inputs) and wanted outputs Y (places × outputs), the weights W minimise

    ‖Y − X·Wᵀ‖²/places + λ·‖W − W₀‖²,

where W₀ is the trained layer. For one row w, that is (w − ŵ)·H·(w − ŵ)ᵀ and a constant, with
H = XᵀX/places + λ·I and ŵ the best row. The mask comes from ADMM (Boža, 2024), and the rounding
follows GPTQ (Frantar et al., 2022).
"""

import numpy as np
import scipy.linalg

from xlab.checks import Array
from xlab.compression import quantisation

RIDGE = 0.01
"""λ, for inputs of unit variance."""
BLOCK = 768
"""More inputs are fitted this many at a time, as the cost of a fit grows with their cube."""
ROUNDS, PENALTY = 40, 0.7
"""ADMM's number of iterations, and its ρ."""
CLIPPING = (1.0, 0.9, 0.8, 0.7, 0.6, 0.5)
"""Shares of a row's range to try: with few bits it pays to clip the largest weights."""


def largest(scores: Array, count: int) -> Array:
    """A mask of the `count` largest scores."""
    mask = np.zeros(scores.size, bool)
    if count:
        mask[np.argpartition(scores, -count, axis=None)[-count:]] = True
    return mask.reshape(scores.shape)


class LayerFit:
    """A layer's `weights` (outputs × inputs) and the mask `keep`, as it is pruned and rounded."""

    def __init__(self, weights: Array, inputs: Array, outputs: Array) -> None:
        # Each input is scaled to unit variance. The floor stops one that hardly varies from
        # earning a huge weight.
        power = np.einsum("pi,pi->i", inputs, inputs) / len(inputs)
        self.spread = np.sqrt(power + 0.01 * power.mean() + 1e-30)
        self.inputs = inputs / self.spread
        self.importance = 1 / np.sqrt(outputs.var(0) + 0.01 * outputs.var() + 1e-30)[:, None]
        self.trained, self.weights, self.keep = weights, weights.copy(), weights != 0
        self.residual = outputs - inputs @ weights.T
        self.blocks = [slice(start, start + BLOCK) for start in range(0, weights.shape[1], BLOCK)]

    def prune(self, count: int) -> None:
        """Choose `count` of the weights that are not zero, and give them their best values."""
        first_guess = largest(self._scores(self.weights * self.spread, self.keep), count)
        for block in self.blocks:
            hessian, pull = self._equations(block)
            if (count := int(first_guess[:, block].sum())) < self.keep[:, block].sum():
                self.keep[:, block] = self._choose(hessian, pull, self.keep[:, block], count)
            rows = np.zeros_like(pull)
            for row, kept in enumerate(self.keep[:, block]):
                if kept.any():
                    factor = scipy.linalg.cho_factor(hessian[np.ix_(kept, kept)])
                    rows[row, kept] = scipy.linalg.cho_solve(factor, pull[row, kept])
            self._update(block, rows / self.spread[block])

    def round(self, bits: int) -> Array:
        """Put the kept weights on 2^b levels. Returns each row's range."""
        ranges = self._best_ranges(bits)
        steps, zeros = (part.ravel().tolist() for part in quantisation.scale_and_zero(ranges, bits))
        for block in self.blocks:
            hessian, pull = self._equations(block)
            spread, rows = self.spread[block], np.zeros_like(pull)
            hessian, pull = hessian * np.outer(spread, spread), pull * spread  # back to W's units
            order = np.argsort(hessian.diagonal())  # the weights that matter most are rounded first
            for row, kept in enumerate(self.keep[:, block]):
                if (at := order[kept[order]]).size:
                    codes = -zeros[row], 2**bits - 1 - zeros[row]
                    rows[row, at] = _rounded(
                        hessian[np.ix_(at, at)], pull[row, at], steps[row], *codes
                    )
            self._update(block, rows)
        return ranges

    def _equations(self, block: slice) -> tuple[Array, Array]:
        """H, and P = Ŵ·H, for these inputs with the other weights held still."""
        inputs, spread = self.inputs[:, block], self.spread[block]
        covariance = (inputs.T @ inputs).astype(np.float64) / len(inputs)
        pull = (self.weights[:, block] * spread) @ covariance
        pull += self.residual.T @ inputs / len(inputs) + RIDGE * self.trained[:, block] * spread
        return covariance + RIDGE * np.eye(len(covariance)), pull

    def _update(self, block: slice, weights: Array) -> None:
        change = (weights - self.weights[:, block]) * self.spread[block]
        self.residual -= self.inputs[:, block] @ change.T.astype(np.float32)
        self.weights[:, block] = weights

    def _scores(self, scaled: Array, allowed: Array) -> Array:
        """How much of its output's spread each weight makes."""
        return np.where(allowed, np.abs(scaled) * self.importance, -1)

    def _choose(self, hessian: Array, pull: Array, allowed: Array, count: int) -> Array:
        """ADMM: a free fit and a sparse copy of it are drawn together, as the copy thins out."""
        inverse = np.linalg.inv(hessian + PENALTY * np.eye(len(hessian)))
        sparse, gap = pull @ inverse, np.zeros_like(pull)
        for progress in np.minimum(1, np.linspace(0, 1.3, ROUNDS)):
            free = (pull + PENALTY * (sparse - gap)) @ inverse
            spare = int((allowed.sum() - count) * (1 - progress) ** 3)
            keep = largest(self._scores(free + gap, allowed), count + spare)
            sparse = np.where(keep, free + gap, 0)
            gap += free - sparse
        return keep

    def _best_ranges(self, bits: int) -> Array:
        """For each row, the clipped range with which plain rounding errs least."""
        options, errors = [], []
        for share in CLIPPING:
            ranges = quantisation.ranges(share * self.weights, self.keep)
            codes = quantisation.quantise(self.weights, ranges, bits)
            error = (quantisation.dequantise(codes, ranges, bits) - self.weights) * self.spread
            options.append(ranges)
            errors.append(np.sum(error**2, 1, where=self.keep))
        return np.array(options)[np.argmin(errors, 0), np.arange(len(self.weights))]


def _rounded(hessian: Array, pull: Array, step: float, lowest: float, highest: float) -> Array:
    """Round a row from its last weight to its first; those that are left make up for each error.

    With H = UᵀU and U upper triangular, the loss is ‖U·(w − ŵ)‖². Its term i holds only weights i
    and later, so weight i is set to the level that brings that term nearest to zero.
    """
    upper = scipy.linalg.cholesky(hessian)
    best = scipy.linalg.cho_solve((upper, False), pull) / step
    upper = np.ascontiguousarray(upper / upper.diagonal()[:, None])
    errors = np.zeros(len(best))
    for i in reversed(range(len(best))):
        wanted = float(best[i] - upper[i] @ errors)
        errors[i] = min(max(round(wanted), lowest), highest) - best[i]
    return np.asarray(np.rint(best + errors) * step)
