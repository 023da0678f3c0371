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


def main() -> None:
    tables, rows = {name: case(name, SEEDS[0]).known for name in TABLES}, []
    with tempfile.TemporaryDirectory() as scratch:
        jobs = []
        for name, known in tables.items():
            known.to_csv(Path(scratch, f"{name}.csv"), index=False)
            jobs += ["ctgan", Path(scratch, f"{name}.csv"), Path(scratch, f"{name}-made.csv")]
        peer("sdv_tables", *jobs)
        for name, known in tables.items():
            theirs = json.loads(Path(scratch, f"{name}-made.json").read_text())["seconds"]
            work = partial(inoculum.synthesize, known, jobs=1)
            ours = min(repeat(work, timer=time.process_time, repeat=3, number=1))
            rows.append([name, len(known), ours, theirs, theirs / ours])
    columns = ["table", "rows", "inoculum s", "CTGAN s", "times faster"]
    publish("speed_table_synthesis", pd.DataFrame(rows, columns=columns))


if __name__ == "__main__":
    main()
