"""The usual script: SciPy's curve_fit for each well, with the better of two sigmoids."""

import sys
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.optimize import curve_fit


def logistic(t, base, rise, rate, lag):
    return base + rise / (1 + np.exp(4 * rate / rise * (lag - t) + 2))


def gompertz(t, base, rise, rate, lag):
    return base + rise * np.exp(-np.exp(np.e * rate / rise * (lag - t) + 1))


def fit_wells(table: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for _, well in table.groupby("batch", sort=False):
        t, y = well["hour"].to_numpy(), well["OD"].to_numpy()
        half = max(t[np.argmax(y > y.min() + np.ptp(y) / 2)], t[1])
        fits = [(np.inf, [np.nan] * 4)]
        for model in (logistic, gompertz):
            with suppress(RuntimeError), warnings.catch_warnings(action="ignore"):
                found = curve_fit(model, t, y, [y.min(), np.ptp(y), np.ptp(y) / half, half / 2])[0]
                fits.append((np.sum((model(t, *found) - y) ** 2), found))
        rows.append(min(fits, key=lambda fit: fit[0])[1])
    return pd.DataFrame(rows, columns=["base", "rise", "rate", "lag"])


if __name__ == "__main__":
    print(fit_wells(pd.read_csv(sys.argv[1])).to_csv())
