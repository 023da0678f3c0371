"""The main job as whole processes: starting up, `train` from raw files to report, and `predict`.

python benchmarks/speed_train.py [FOLDER OF THE FULL-SIZE SIMULATED STUDY]

Real studies are also trained by the first release, which is taken from this clone's history.
"""

import json
import os
import subprocess
import sys
import tempfile
from compileall import compile_dir
from pathlib import Path
from unittest.mock import patch
from zipfile import ZipFile

import pandas as pd
from harness import DATA, HERE, PEER_PYTHON, RESULTS, product, publish, run

import inoculum

RELEASE = "0c05f31"
STUDIES = {
    **dict.fromkeys(("spectra/candy", "spectra/smoke", "spectra/applejuice"), ()),
    "chromatograms/potato": (),
    "tables/syncom.csv": ("--target", "Butyrate"),
    "tables/ecoli.csv": ("--target", "biomass"),
    "tables/coffee.csv": ("--target", "cupper_points"),
}


def quickest(start, *arguments):
    return min((start(*arguments) for _ in range(3)), key=lambda done: done.seconds)


def beside_the_release(scratch: Path):
    archive = ["git", "archive", "--output", scratch / "release.zip", RELEASE, "src"]
    subprocess.run(archive, cwd=HERE.parent, check=True)
    ZipFile(scratch / "release.zip").extractall(scratch)
    compile_dir(scratch / "src", quiet=1)
    for name, options in STUDIES.items():
        command = "train", DATA / name, *options, "--out", scratch / "out", "--overwrite"
        with patch.dict(os.environ, PYTHONPATH=str(scratch / "src")):
            before = product(*command).seconds
        done, results = product(*command), json.loads((scratch / "out/results.json").read_bytes())
        yield {
            "study": name,
            "seconds": done.seconds,
            "times faster": before / done.seconds,
            **results["score"],
            "held out": results["held_out"],
            "chosen": results["chosen"],
            **{name: own["value"] for name, own in results["recipes"].items()},
            "synthesis": (results["synthesis"] or {}).get("verdict"),
        }


def jobs(study: Path, scratch: Path):
    yield "inoculum --help", quickest(product, "--help")
    yield "demo", product("demo", "--out", scratch / "demo")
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
        publish("train_real_studies", pd.DataFrame(beside_the_release(Path(folder))))
        rows = [(job, done.seconds, done.peak_mb) for job, done in jobs(study, Path(folder))]
    publish("speed_train", pd.DataFrame(rows, columns=["job", "seconds", "peak MB"]))
