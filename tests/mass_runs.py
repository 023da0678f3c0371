"""Simulated LC-MS runs, in which two classes differ in one small ion beside a large one."""

import numpy as np
from record_files import andi, mzml, mzml_array, saved, term

TIMES = np.arange(300) * 2.0  # s
WIDTH = 5.0
# Retention time, exact mass and height. The second is isobaric with the first, and the third
# has an isotope and a fragment.
IONS = np.array(
    [
        (120, 181.0707, 4e4),
        (126, 181.1223, 2e4),
        (300, 325.1130, 9e4),
        (450, 203.0526, 5e4),
        (520, 147.0764, 3e4),
        (300, 326.1164, 1e4),
        (300, 163.0601, 3e4),
        (450, 204.2000, 1.5e3),
    ]
)
MARKER = len(IONS) - 1


def scans(rng, marked, shift=0.0, masses=(100, 400), exact=True):
    """The masses and intensities of each scan, and each ion's true area in intensity x min."""
    amounts = rng.lognormal(0, 0.4, len(IONS))
    amounts[5:7], amounts[MARKER] = amounts[2], marked * rng.lognormal(0, 0.1)
    heights = IONS[:, 2] * amounts
    signals = heights * np.exp(-0.5 * ((TIMES[:, None] - shift - IONS[:, 0]) / WIDTH) ** 2)
    spectra = []
    for signal in signals:
        mz = np.r_[IONS[:, 1] * rng.normal(1, 2e-6, len(IONS)), rng.uniform(*masses, 20)]
        size = np.r_[signal * rng.normal(1, 0.03, len(IONS)), 50 + rng.exponential(30, 20)]
        order = [at for at in np.argsort(mz) if size[at] > 50 and masses[0] <= mz[at] <= masses[1]]
        spectra.append((mz[order] if exact else mz[order].round(1), size[order]))
    return spectra, heights * WIDTH * np.sqrt(2 * np.pi) / 60


def write_andi(path, spectra):
    path.parent.mkdir(parents=True, exist_ok=True)
    masses, sizes = zip(*spectra, strict=True)
    return andi(
        path,
        scan_acquisition_time=TIMES,
        total_intensity=[size.sum() for size in sizes],
        scan_index=np.cumsum([0, *map(len, sizes)])[:-1],
        mass_values=np.concatenate(masses),
        intensity_values=np.concatenate(sizes),
    )


def write_mzml(path, kinds):
    """`kinds` pairs the terms of each kind of scan with its spectra. The kinds take turns."""
    texts = []
    for at, time in enumerate(TIMES):
        start = f"<scanList><scan>{term('MS:1000016', time, 'UO:0000010')}</scan></scanList>"
        for terms, spectra in kinds:
            mz, size = spectra[at]
            arrays = mzml_array(term("MS:1000514"), mz) + mzml_array(term("MS:1000515"), size)
            texts.append(
                f'<spectrum defaultArrayLength="{len(mz)}">{terms}{start}{arrays}</spectrum>'
            )
    return saved(path, mzml(texts))


def write_study(folder, each=6, seed=0, exact=False):
    """Gives the true areas, by file."""
    rng, areas = np.random.default_rng(seed), {}
    for label in ("knockout", "wild"):
        for number in range(each):
            name = f"{label}/run{number}.cdf"
            spectra, areas[name] = scans(rng, label == "wild", rng.uniform(-8, 8), exact=exact)
            write_andi(folder / name, spectra)
    return areas
