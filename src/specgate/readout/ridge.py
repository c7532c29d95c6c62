"""Ridge regression on one fold, in the principal axes of its training stimuli."""

import numpy as np

from specgate.numeric import Floats
from specgate.readout.linalg import orthonormalize
from specgate.readout.precision import working_error
from specgate.readout.resampling import Indices

# In units of the largest training variance. The first leaves nothing but the mean.
RIDGES = np.array([1e100, *np.logspace(2, -16, 55)])
# A principal axis carries real variance if it has this share of the total, or this of the first's.
_REAL_OF_TOTAL = 1e-3
_REAL_OF_FIRST = 0.1
_EPS = 2.0**-52


class Fold:
    """A representation, split into training and held-out stimuli.

    Attributes
    ----------
    basis, sizes, axes
        The centered training stimuli are `basis * sizes @ axes.T`.
    held_out : array of shape (held-out stimuli, axes)
        The others on those axes, less the training mean.
    beyond : array of shape (held-out stimuli,)
        The squared norm of what the axes leave out of them.
    damping : array of shape (ridges, axes)
        The share of a target along each axis that each ridge leaves unfitted.
    spare : int
        The directions among the centered training stimuli that no readout can fit.
    """

    def __init__(self, values: Floats, held_out: Indices) -> None:
        training = np.delete(values, held_out, axis=0)
        mean = training.mean(axis=0)
        training -= mean
        is_tall = len(training) > 2 * training.shape[1]
        small = orthonormalize(training) if is_tall else training
        left, sizes, right = np.linalg.svd(small, full_matrices=False)
        real = sizes > working_error(values.shape[1]) * np.linalg.norm(values)
        self.basis: Floats = training @ left[:, real] if is_tall else left[:, real]
        self.sizes: Floats = sizes[real]
        self.axes: Floats = right[real].T

        others = values[held_out] - mean
        self.held_out: Floats = others @ self.axes
        self.beyond: Floats = ((others - self.held_out @ self.axes.T) ** 2).sum(axis=1)
        self.damping: Floats = RIDGES[:, None] / ((self.sizes / sizes[0]) ** 2 + RIDGES[:, None])
        self.spare = len(training) - 1 - len(self.sizes)


class Regression:
    """The ridge readout of `source` for the training stimuli of `target`, on its axes."""

    def __init__(self, source: Fold, target: Fold) -> None:
        self.source, self.sizes = source, target.sizes
        self.loadings: Floats = (source.basis.T @ target.basis) * target.sizes
        # Schwarz's margin, which independent targets share: by this much a readout must raise
        # twice the log-likelihood, to be preferred to the plain mean.
        variances = target.sizes**2
        self._margin = np.log(len(source.basis)) * (variances @ variances) / variances.sum() ** 2
        self._ridge = self._best_ridge()
        self.damping: Floats = source.damping[self._ridge]
        self._unfitted = np.append(self.damping, np.ones(source.spare))

    def predict(self) -> Floats:
        """The target for the held-out stimuli."""
        return self.source.held_out * ((1 - self.damping) / self.source.sizes) @ self.loadings

    def predict_at_each_ridge(self, weights: Floats) -> Floats:
        """One combination of the target's axes, as (ridges, held-out stimuli)."""
        source = self.source
        return (1 - source.damping) * (self.loadings @ weights / source.sizes) @ source.held_out.T

    @property
    def estimation_share(self) -> float:
        """About how much of the held-out error comes from fitting on finitely many stimuli."""
        return float(1 - self._unfitted.mean() ** 2 / (self._unfitted**2).mean())

    @property
    def overlooked_share(self) -> float:
        """If it only guesses the mean, about how much it could have predicted and still done so."""
        return 0.0 if self._ridge else float(self._margin / len(self.source.basis))

    def worst_direction(self) -> Floats:
        """The combination of the target's axes that is predicted worst, at unit training norm.

        It maximizes error / (variance + τ), with τ a third of the largest error of any direction.
        Error alone would pick a strong direction that is mostly predicted, and its share of the
        variance alone would pick the faintest noise.
        """
        variances = self.sizes**2
        real = variances >= min(_REAL_OF_TOTAL * variances.sum(), _REAL_OF_FIRST * variances[0])
        loadings, variances = self.loadings[:, real], variances[real]
        residuals = loadings * self.damping[:, None]
        errors = residuals.T @ residuals
        if self.source.spare:
            errors += np.diag(variances) - loadings.T @ loadings
        # Training errors, enlarged as generalized cross-validation does to stand for new stimuli.
        errors /= self._unfitted.mean() ** 2
        scales = 1 / np.sqrt(variances + abs(np.linalg.eigvalsh(errors)[-1]) / 3)
        weights = np.zeros(len(real))
        weights[real] = scales * np.linalg.eigh(errors * np.outer(scales, scales))[1][:, -1]
        return weights / np.linalg.norm(weights * self.sizes)

    def _best_ridge(self) -> int:
        """The ridge under which the training targets are most likely, with Gaussian weights.

        Generalized cross-validation is no better on networks' features. With about as many
        features as stimuli it now and then takes no ridge for pure noise, and then misses by many
        times the variance.
        """
        damping, spare = self.source.damping, self.source.spare
        along = np.vecdot(self.loadings, self.loadings)
        total = self.sizes @ self.sizes
        unfitted = max(total - along.sum(), _EPS * total) if spare else 0
        freedom = len(along) + spare
        cost = freedom * np.log(damping @ along + unfitted) - np.log(damping).sum(axis=1)
        cost[1:] += self._margin
        return int(np.argmin(cost.round(6)))  # among equals, the largest ridge
