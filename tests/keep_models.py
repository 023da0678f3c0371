"""Write tests/kept/models-N for the current format, from simulated data: run it once a release.

Each model lies beside new data, whose name begins its own, and the predictions that it gave.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from studies import cultures, table, traces, write_traces

import inoculum
from inoculum.store.model_file import FORMAT_VERSION
from inoculum.training.catalogue import AR_RECIPES


def keep(folder, scratch):
    folder.mkdir()  # fails if it exists, since kept files are never made again
    records = write_traces(traces(groups=5, each=1), scratch / "records")
    new = write_traces(traces(groups=1, each=1, seed=1), scratch / "new")
    shutil.move(new / "run0.csv", folder / "traces.csv")
    rows, new_rows = (
        table(count, seed).assign(yeast=np.resize(["dry", "fresh", "fresh"], 5 * count))
        for count, seed in ((6, 0), (1, 1))
    )
    new_rows.loc[2, "salt"] = np.nan
    new_rows.drop(columns="acid").to_csv(folder / "rows.csv", index=False)

    for kind, data, target, recipes in (
        ("traces", records, "label", ("ensemble", "pls-da", "pca-forest", *AR_RECIPES)),
        ("traces", cultures(), "label", ("unmixing",)),
        ("rows", rows, "acid", ("ensemble", "pls", "forest")),
    ):
        for recipe in recipes:
            keep_one(
                folder / f"{kind}-{recipe}.inoculum", data, scratch, target=target, recipe=recipe
            )


def keep_one(path, data, scratch, **options):
    inoculum.train(data, out=scratch / path.stem, jobs=1, **options)
    shutil.move(scratch / path.stem / "model.inoculum", path)
    calls = inoculum.predict(path, path.with_name(f"{path.stem.partition('-')[0]}.csv")).table
    numbers = calls.select_dtypes("float").columns.difference(["prediction"])
    calls[["prediction", *numbers]].to_csv(path.with_suffix(".expected"), index=False)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        keep(Path(__file__).parent / "kept" / f"models-{FORMAT_VERSION}", Path(scratch))
