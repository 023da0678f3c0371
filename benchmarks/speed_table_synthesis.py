"""CPU time to fit the default synthesiser and draw as many rows, beside SDV's CTGAN."""

import json
import tempfile
import time
from functools import partial
from pathlib import Path
from timeit import repeat

import pandas as pd
from harness import peer, publish
from table_cases import SEEDS, TABLES, case

import inoculum


def own_seconds(known: pd.DataFrame) -> float:
    work = partial(inoculum.synthesize, known, jobs=1)
    return min(repeat(work, timer=time.process_time, repeat=3, number=1))


def ctgan_seconds(tables: list[pd.DataFrame]) -> list[float]:
    with tempfile.TemporaryDirectory() as scratch:
        jobs = []
        for at, known in enumerate(tables):
            known.to_csv(Path(scratch, f"{at}.csv"), index=False)
            jobs += ["ctgan", Path(scratch, f"{at}.csv"), Path(scratch, f"{at}-made.csv")]
        peer("sdv_tables", *jobs)
        return [json.loads(made.with_suffix(".json").read_text())["seconds"] for made in jobs[2::3]]


def main() -> None:
    tables = [case(name, SEEDS[0]).known for name in TABLES]
    results = pd.DataFrame({"table": list(TABLES), "rows": map(len, tables)})
    results["inoculum s"] = list(map(own_seconds, tables))
    results["CTGAN s"] = ctgan_seconds(tables)
    results["times faster"] = results["CTGAN s"] / results["inoculum s"]
    publish("speed_table_synthesis", results)


if __name__ == "__main__":
    main()
