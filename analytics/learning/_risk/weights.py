"""Fitting the weights of the model of the next change, by logistic regression."""

from dataclasses import astuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from analytics.compute.arrays import Floats, Mask
from ceilometer_tiered.core.risk import Weights

# The pull towards the defaults. It takes a few hundred changes to move a weight far.
_PRIOR = 100.0
_PRIOR_OF_BASE = 2.0
_HEAVIEST = 3.0
# A fit sees what a poll finds, but not what it teaches the polls after it. So it undervalues
# waiting and recent activity, and is taken only part of the way.
_TRUST = 0.5


def fit_weights(predictors: Floats, changed: Mask, counts: Floats) -> Weights:
    """The weights, none negative. Each row of predictors stands for `counts` ticks."""
    start = np.array(astuple(Weights()))
    if not changed.any():
        return Weights()
    # Centred, so that the base does not have to move with every other weight.
    centre = np.concatenate(([0], predictors[changed].mean(0)))
    rows = np.column_stack([np.ones(len(predictors)), predictors]).T - centre[:, None]
    start[0] += start @ centre
    prior = np.array([_PRIOR_OF_BASE] + [_PRIOR] * predictors.shape[1])
    scale = float(counts @ changed)

    def loss(weights: Floats) -> tuple[float, Floats]:
        # einsum adds in one order, where BLAS's depends on its threads.
        risk = np.einsum("i,ij->j", weights, rows)
        misfit = np.einsum("j,j->", counts, np.logaddexp(0, risk) - risk * changed)
        slope = np.einsum("ij,j->i", rows, counts * (expit(risk) - changed))
        pull = prior * (weights - start)
        return (misfit + pull @ (weights - start) / 2) / scale, (slope + pull) / scale

    bounds = [(None, None)] + [(0, _HEAVIEST)] * predictors.shape[1]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
    best = start + _TRUST * (best - start)
    best[0] -= best @ centre
    return Weights(*best.round(2).tolist())
