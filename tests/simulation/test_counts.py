import numpy as np
import pandas as pd

from inoculum.core.options import TableOptions
from inoculum.io.tables.loading import load_table
from inoculum.simulation.counts import TAXA, measure, true_courses, write_counts


def test_acid_makers_take_over_as_the_ph_falls():
    truth = true_courses(12, np.random.default_rng(0))
    leaders = truth.groupby("day")[TAXA.index].mean().idxmax(axis=1)
    assert (leaders[1], leaders[10]) == ("Enterobacter", "Pediococcus")
    assert "Lactococcus" in set(leaders)
    assert (truth.groupby("batch")["pH"].diff().dropna() <= 0).all()
    np.testing.assert_allclose(truth[TAXA.index].sum(axis=1), 100)


def test_reads_scatter_around_the_true_shares():
    rng = np.random.default_rng(0)
    truth = true_courses(40, rng)
    samples = measure(truth, rng).set_index(["batch", "day"])[TAXA.index]
    shares = 100 * samples.div(samples.sum(axis=1), axis=0)
    misses = shares - truth.set_index(["batch", "day"]).loc[shares.index, TAXA.index]
    assert misses.mean().abs().max() < 0.3
    assert 0.5 < misses.stack().std() < 2


def test_the_files_are_read_with_no_options_and_agree(tmp_path):
    write_counts(tmp_path, 0, False)
    table = load_table(tmp_path / "batches.csv", TableOptions())
    assert (table.roles.time, table.roles.batch) == ("day", "batch")
    assert table.roles.parts == tuple(TAXA.index)
    assert table.frame["pH"].hasnans
    by_day = load_table(tmp_path / "paper_form.csv", TableOptions()).frame.set_index("day")
    first = table.frame[table.frame["batch"] == "B01"].set_index("day").loc[by_day.index]
    first = first[list(by_day)].dropna()
    pd.testing.assert_frame_equal(by_day.loc[first.index], first)
