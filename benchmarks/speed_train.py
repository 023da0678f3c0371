"""The main job as whole processes: starting up, `train` from raw files to report, and `predict`.

python benchmarks/speed_train.py [FOLDER OF THE FULL-SIZE SIMULATED STUDY]
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from harness import DATA, PEER_PYTHON, RESULTS, product, publish, run

import inoculum


def quickest(start, *arguments):
    return min((start(*arguments) for _ in range(3)), key=lambda done: done.seconds)


def jobs(study: Path, scratch: Path):
    yield "inoculum --help", quickest(product, "--help")
    yield "demo", product("demo", "--out", scratch / "demo")
    for name in ("spectra/candy", "spectra/smoke", "spectra/applejuice", "chromatograms/potato"):
        yield f"train {name}", product("train", DATA / name, "--out", scratch / name)
    yield "train the full-size study", product("train", study, "--out", scratch / "full")
    record, model = next(study.rglob("*.mea")), scratch / "full" / "model.inoculum"
    arguments = model, record, "--out", scratch / "calls.csv", "--overwrite"
    yield "predict one raw file", quickest(product, "predict", *arguments)
    yield "import ims (gc-ims-tools)", quickest(run, PEER_PYTHON, "-c", "import ims")


if __name__ == "__main__":
    study = Path(sys.argv[1]) if sys.argv[1:] else RESULTS / "full"
    if not study.exists():
        inoculum.simulate("gcims", study, full_size=True)
    with tempfile.TemporaryDirectory() as folder:
        rows = [(job, done.seconds, done.peak_mb) for job, done in jobs(study, Path(folder))]
    publish("speed_train", pd.DataFrame(rows, columns=["job", "seconds", "peak MB"]))
