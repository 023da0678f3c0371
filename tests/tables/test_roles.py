import numpy as np
import pandas as pd
import pytest

from inoculum.core.errors import InputError
from inoculum.data.parts import DEPTH, from_shares, to_shares
from inoculum.data.roles import infer_roles, outer_batch

rng = np.random.default_rng


def percentages(rows, count, seed=0, total=100):
    shares = rng(seed).dirichlet(np.full(count, 0.6), rows)
    return pd.DataFrame(total * shares).add_prefix("taxon ")


def reads(rows=30, count=8):
    depth = rng(1).integers(500, 20_000, rows)
    return pd.DataFrame(rng(1).multinomial(depth, percentages(rows, count) / 100)).add_prefix("t")


def courses(**columns):
    times = {"vessel": np.repeat(list("ABCD"), 3), "hour": np.tile([0.0, 6, 12], 4)}
    return pd.DataFrame(times | {"OD": rng(0).random(12)} | columns)


@pytest.mark.parametrize(
    ("name", "time", "batch", "parts"),
    [
        ("tables/olives.csv", "day", "batch", 11),
        ("tables/syncom.csv", "hour", "batch", 0),
        ("tables/ecoli.csv", "hour", "batch", 0),
        ("tables/yeast.csv", "hour", "batch", 0),
        ("tables/coffee.csv", None, None, 0),
        ("tables/kombucha.csv", None, None, 0),
        ("formats/tables/ecoli_offline.xlsx", "Timepoint (h)", "Reactor/Plate/Flask Number", 0),
    ],
)
def test_real_tables_get_their_roles_with_no_options(real_data, load, name, time, batch, parts):
    roles = load(real_data / name).roles
    assert (roles.time, roles.batch, len(roles.parts)) == (time, batch, parts)


@pytest.mark.parametrize("total", [1, 100])
@pytest.mark.parametrize(("count", "hidden"), [(3, 0), (3, 0.2), (11, 0.2), (11, 0.5), (40, 0.2)])
def test_parts_are_recognised_though_cells_are_missing(count, hidden, total):
    parts = percentages(120, count, total=total)
    parts = parts.mask(rng(2).random(parts.shape) < hidden)
    frame = parts.assign(acid=rng(3).uniform(0.1, 0.5, 120) * total)
    frame.insert(0, "pH", rng(4).uniform(3, 7, 120))
    roles = infer_roles(frame)
    assert (roles.parts, roles.total) == (tuple(parts), total)


def test_rounded_parts_with_other_columns_among_them_are_recognised():
    parts = percentages(40, 5).round(1)
    frame = parts.copy()
    frame.insert(2, "sugar", rng(3).uniform(5, 60, 40))
    assert infer_roles(frame).parts == tuple(parts)


def test_a_trace_amount_beside_the_parts_is_not_one_of_them():
    parts = percentages(40, 5)
    assert infer_roles(parts.assign(trace=rng(3).uniform(0, 0.3, 40))).parts == tuple(parts)


@pytest.mark.parametrize("seed", range(10))
def test_unrelated_amounts_are_no_parts(seed):
    frame = pd.DataFrame(rng(seed).gamma(2, rng(seed).uniform(0.05, 8, 20), (40, 20)))
    assert not infer_roles(frame.mask(rng(seed).random(frame.shape) < 0.2)).parts


def test_read_counts_are_parts_without_a_total_and_neighbours_stay_out():
    counts = reads()
    frame = counts.assign(total=counts.sum(axis=1))
    frame.insert(0, "score", rng(0).integers(6, 10, len(frame)))
    roles = infer_roles(frame)
    assert roles.has_reads
    assert roles.parts == tuple(counts)


def test_scores_and_plate_counts_are_not_reads():
    assert not infer_roles(pd.DataFrame(rng(0).integers(0, 10, (30, 8)))).parts
    plates = rng(0).integers(0, 30, (30, 6)) * 10 ** rng(1).integers(2, 6, (30, 6))
    assert not infer_roles(pd.DataFrame(plates)).parts


def test_shares_and_depth_give_the_counts_back():
    counts = reads().astype(float)
    roles = infer_roles(counts)
    shares, share_roles = to_shares(counts, roles)
    assert share_roles.total == 100
    np.testing.assert_allclose(shares[list(counts)].sum(axis=1), 100)
    np.testing.assert_allclose(10 ** shares[DEPTH], counts.sum(axis=1))
    pd.testing.assert_frame_equal(from_shares(shares, roles), counts)


def test_a_column_measured_once_a_batch_is_not_a_constant():
    frame = courses(strain=np.repeat(list("xxyy"), 3), final=np.tile([np.nan, np.nan, 1.5], 4))
    assert infer_roles(frame).constants == ("strain",)


def test_a_batch_column_is_found_whatever_its_name():
    roles = infer_roles(courses().rename(columns={"vessel": "Kessel"}))
    assert (roles.time, roles.batch) == ("hour", "Kessel")


def test_a_letter_alone_does_not_make_a_time():
    frame = percentages(60, 5).set_axis(list("abcde"), axis=1).assign(kind=["x", "y"] * 30)
    roles = infer_roles(frame)
    assert (roles.time, roles.parts) == (None, tuple("abcde"))


@pytest.mark.parametrize("target", [None, "treatment"])
def test_a_batch_may_be_a_treatment_and_a_replicate(load, target):
    frame = courses(treatment=np.repeat(["hot", "cold"], 6), rep=np.repeat([1, 2, 1, 2], 3))
    table = load(frame.drop(columns="vessel"), target=target)
    assert table.roles.batch == "treatment+rep"
    assert list(table.frame[table.roles.batch].unique()) == ["hot+1", "hot+2", "cold+1", "cold+2"]


def test_with_one_row_a_batch_there_are_no_time_courses(load):
    table = load("batch,days,yield\nA,3,1.5\nB,5,2.5\nC,7,2.1\n")
    assert (table.roles.time, table.roles.batch) == (None, None)
    assert table.roles.numbers == ("days", "yield")


def test_choosing_columns_does_not_lose_the_batch(load):
    frame = courses(pH=rng(1).random(12), label=["a", "b"] * 6)
    assert list(load(frame, columns=["OD"]).frame) == ["vessel", "hour", "OD"]
    assert list(load(frame, courses=False, columns=["OD"]).frame) == ["vessel", "OD", "label"]


def test_given_roles_overrule_inferred_ones(load):
    frame = courses(dose=np.repeat([1, 2, 1, 2], 3), cells=range(12))
    roles = load(frame, role=["dose=category", "CELLS=amount", "od=number"]).roles
    assert roles.categories == ("dose",)
    assert (roles.counts, roles.amounts) == ((), ("cells",))


def test_a_range_of_columns_can_be_made_parts(load):
    roles = load("a,b,c,d\n10,20,20,1.5\n5,5,40,2.5\n30,10,10.0,3.5\n", role=["a:c=part"]).roles
    assert (roles.parts, roles.total) == (("a", "b", "c"), 50)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"role": ["OD=colour"]}, "Roles are: time"),
        ({"role": ["vessel=number"]}, "should hold numbers"),
        ({"ignore": ["ph"]}, "no column 'ph'"),
        ({"time": "vessel"}, "'A' in row 1 of column 'vessel' is not a time"),
        ({"min_depth": 100}, "needs read counts"),
        ({"top": 3}, "--top needs"),
    ],
)
def test_options_that_do_not_fit_are_refused(load, options, message):
    with pytest.raises(InputError, match=message):
        load(courses(), **options)


@pytest.mark.parametrize("name", ["patient", "Donor ID", "animal", "Ansatz"])
def test_subjects_are_batches_even_when_numbered(load, name):
    assert load(f"{name},pH\n1,6.1\n1,5.2\n2,6.3\n2,4.9\n").roles.batch == name


def test_remarks_and_ticks_are_no_categories_to_fill(load):
    table = load("x,mould,Notes,kind\n1,x,foam,a\n2,,foam,a\n3,,,b\n4,,sour,\n5,x,,b\n")
    assert table.roles.identifiers == ("mould", "Notes")
    assert table.roles.categories == ("kind",)


def test_replicates_belong_to_their_batch_but_not_to_their_treatment():
    assert outer_batch("batch+rep") == "batch"
    assert outer_batch("treatment+replicate") == "treatment+replicate"
    assert outer_batch("batch") == "batch"


def test_replicates_of_batches_on_different_dates_are_not_one_course(load):
    rows = [(b, r, f"2024-0{b}-0{d}", d + r) for b in (1, 2, 3) for d in (1, 2, 3) for r in (1, 2)]
    table = load(pd.DataFrame(rows, columns=["batch", "rep", "date", "OD"]))
    assert table.roles.batch == "batch+rep"
    assert table.frame["date"].max() == 2
