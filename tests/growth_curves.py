"""Simulated courses from families that the product does not fit, with their true parameters."""

import numpy as np
from scipy.special import expit


def logistic(t, lag, rate, rise):
    return rise * expit(4 * rate / rise * (t - lag) - 2)


def gompertz(t, lag, rate, rise):
    return rise * np.exp(-np.exp(np.minimum(rate * np.e / rise * (lag - t) + 1, 50)))


def baranyi(t, lag, rate, rise):
    """Counts, not their logarithms, from a fiftieth of the plateau."""
    mu, wait = 4 * rate / rise, lag / 2
    grown = np.logaddexp(0, mu * (t - wait) + np.log1p(-np.exp(-mu * t - 1e-12)))
    return rise * (expit(grown - np.log(49)) - 0.02)


def hill(t, lag, rate, rise):
    half = lag + rise / rate / 2
    return rise * expit(4 * rate * half / rise * np.log(np.maximum(t, 1e-9) / half))


def weibull(t, lag, rate, rise):
    return rise * -np.expm1(-((t / (lag + 0.65 * rise / rate)) ** 3.5))


def ramp(t, lag, rate, rise):
    """A straight rise between two rounded corners."""
    x = 12 * rate / rise * (t - lag)
    return rise * (np.logaddexp(0, x) - np.logaddexp(0, x - 12)) / 12


def monod(t, lag, rate, rise):
    """Exponential growth that stops short when the substrate runs out."""
    mass = np.geomspace(0.005, 1 - 1e-9, 4000)
    mass = np.unique(np.r_[mass, 1 - np.geomspace(1e-9, 0.1, 500)])
    when = 1.1 * np.log(mass / 0.005) - 0.1 * np.log1p(-mass)
    return rise * (np.interp(t, when * rise / rate * 0.55, mass) - 0.005)


def first_order(t, lag, rate, rise):
    return rise * -np.expm1(-1.5 * rate / rise * t)


def diauxic(t, lag, rate, rise):
    second = lag + 1.4 * rise / rate
    return gompertz(t, lag, rate, 0.6 * rise) + hill(t, second, 0.5 * rate, 0.4 * rise)


def dying(t, lag, rate, rise):
    late = np.maximum(t - lag - 1.6 * rise / rate, 0) * rate / rise
    return hill(t, lag, rate, rise) * (0.6 + 0.4 * np.exp(-(late**2)))


FAMILIES = (logistic, gompertz, baranyi, hill, weibull, ramp, monod, first_order, diauxic, dying)


def truth(family, parameters, end):
    """The lag by the steepest tangent, the steepest slope and the top, from a fine grid."""
    t = np.linspace(0, end, 5001)
    y = family(t, *parameters)
    slopes = np.gradient(y, t)
    at = slopes.argmax()
    return t[at] - (y[at] - y[0]) / slopes[at], slopes[at], y.max()


def lingering_noise(rng, shape, memory):
    noise = rng.standard_normal(shape)
    for at in range(1, shape[-1]):
        noise[..., at] = memory * noise[..., at - 1] + np.sqrt(1 - memory**2) * noise[..., at]
    return noise
