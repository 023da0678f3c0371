from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from lab_tables import TAXA, courses, plain

import inoculum
from inoculum.cli import main
from inoculum.page.page import Page
from inoculum.synthesis.tables import rows as synthesize_table
from inoculum.synthesis.tables.methods import DEFAULT, GANS


@pytest.fixture
def unscored(monkeypatch):
    """Scoring has its own tests, and takes longer than these GANs."""
    blank = SimpleNamespace(page=lambda: Page("", [], []))
    monkeypatch.setattr(synthesize_table, "compare_frames", lambda *_: blank)


@pytest.mark.parametrize("method", [DEFAULT, *GANS])
def test_every_method_keeps_the_guarantees_on_a_table_with_gaps(method, tmp_path, unscored):
    real = courses(6)
    measures = ["biomass", "redox", *TAXA]
    gaps = np.random.default_rng(0).random((len(real), len(measures))) < 0.05
    real.assign(**real[measures].mask(gaps)).to_csv(tmp_path / "real.csv", index=False)
    steps = None if method == DEFAULT else 2
    inoculum.synthesize(tmp_path / "real.csv", tmp_path / "made.csv", method=method, steps=steps)

    made = pd.read_csv(tmp_path / "made.csv")
    assert list(made) == [*real, "synthetic"]
    assert len(made) == len(real)
    assert made["synthetic"].all() and made.notna().all(axis=None)
    assert made["colonies"].dtype == np.int64
    assert (made[["biomass", "ethanol", "yeast", "colonies", *TAXA]] >= 0).all(axis=None)
    assert made[TAXA].sum(axis=1).to_numpy() == pytest.approx(100, abs=1e-9)
    assert (made[TAXA].round(1) == made[TAXA]).all(axis=None)
    assert set(made["label"]) <= {"A", "B"} and set(made["hour"]) <= set(real["hour"])
    assert made["sample_id"].is_unique
    assert not made[["sample_id", "batch"]].isin(real.to_dict("list")).any(axis=None)


def test_numbered_batches_get_later_numbers():
    real = courses(6).assign(batch=np.repeat(np.arange(1, 7), 6))
    assert set(inoculum.synthesize(real).frame["batch"].astype(int)) == set(range(7, 13))


def test_a_label_and_a_condition_can_be_asked_for():
    made = inoculum.synthesize(courses(), label="b", given=["temperature=30"], count=28).frame
    assert len(made) == 30  # whole batches
    assert set(made["label"]) == {"B"} and set(made["temperature"]) == {30}
    assert (made["ethanol"] > 0).all()


def test_other_columns_follow_a_given_range():
    made = inoculum.synthesize(plain(), given=["sugar=14:"], count=100).frame
    assert len(made) == 100 and made["sugar"].min() >= 14
    assert made["score"].mean() > 0.9


def test_a_gan_can_be_asked_for_a_label(unscored):
    made = inoculum.synthesize(plain(), method="tgan-skip", steps=5, label="ripe", count=20).frame
    assert made["label"].tolist() == ["ripe"] * 20


def test_balance_brings_each_class_up_to_the_largest():
    real = plain()
    both = pd.concat([real, inoculum.synthesize(real, balance=True).frame])
    assert set(both["label"].value_counts()) == {real["label"].value_counts().max()}


def test_synthetic_rows_of_the_input_teach_nothing():
    real = plain().assign(synthetic=False)
    mixed = pd.concat([real, plain(seed=1).assign(sugar=99.0, synthetic=True)], ignore_index=True)
    pd.testing.assert_frame_equal(inoculum.synthesize(mixed).frame, inoculum.synthesize(real).frame)


def test_the_seed_decides_the_rows_and_the_jobs_do_not():
    settings = ({"jobs": 1}, {"jobs": 2}, {"seed": 1})
    one, two, other = (inoculum.synthesize(courses(6), **each).frame for each in settings)
    pd.testing.assert_frame_equal(one, two)
    assert not one.equals(other)


def test_the_papers_chain_runs_as_one_command(tmp_path, capsys):
    inoculum.simulate("counts", tmp_path)
    real, out = str(tmp_path / "paper_form.csv"), str(tmp_path / "made.csv")
    chain = ["--every", "6h", "--method", "tgan-skip-wgan-gp", "--steps", "2"]
    assert main(["synthesize", real, "--out", out, *chain]) == 0
    made = pd.read_csv(out)
    assert len(made) == 25
    assert set(made["day"]) <= {f"Day {quarters / 4:g}" for quarters in range(4, 29)}
    assert (made.drop(columns=["day", "synthetic"]).dtypes == np.int64).all()
    assert "Mirror column association" in capsys.readouterr().out
    assert "against the filled table" in (tmp_path / "made.report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"count": 10**9}, "limit of 1,000,000"),
        ({"factor": 0}, "above 0"),
        ({"method": "ctgan"}, "Choose from trees"),
        ({"steps": 5}, "not neural"),
        ({"imputer": "mean"}, "no .*imputer"),
        ({"label": "rotten"}, "label = green, ripe"),
        ({"given": ["sugar=99"]}, "LOW:HIGH"),
        ({"given": ["sugar=high"]}, "holds numbers"),
        ({"given": ["sugar"]}, "COLUMN=VALUE"),
        ({"balance": True, "target": "score"}, "needs classes"),
    ],
)
def test_bad_requests_are_refused_and_write_nothing(asked, message, tmp_path):
    with pytest.raises(inoculum.InputError, match=message):
        inoculum.synthesize(plain(), tmp_path / "made.csv", **asked)
    assert not list(tmp_path.iterdir())


def test_the_input_is_never_replaced(tmp_path):
    plain().to_csv(tmp_path / "real.csv", index=False)
    with pytest.raises(inoculum.InputError, match="is an input"):
        inoculum.synthesize(tmp_path / "real.csv", tmp_path / "real.csv", overwrite=True)


def test_species_that_were_not_inoculated_stay_absent(real_data):
    made = inoculum.synthesize(real_data / "tables" / "syncom.csv").frame
    present = made.filter(like="_OD").gt(0).groupby(made["batch"])
    absent = ~present.first().to_numpy()
    assert absent.mean() > 0.4
    assert present.any().to_numpy()[absent].mean() < 0.01  # 5 of 1,160 in the real table


def test_remarks_are_neither_copied_nor_made_up():
    real = courses(4)
    real.loc[3, "remark"] = "mould on the lid"
    result = inoculum.synthesize(real)
    assert result.frame["remark"].isna().all()
    assert "remark" not in str(result)


def replicated(outer, inner="rep"):
    """Six levels of `outer`, each with the replicates 1 and 2."""
    real = courses(12).drop(columns=["sample_id", "batch", "label", "temperature"])
    level, replicate = np.divmod(np.arange(len(real)) // 6, 2)
    return real.assign(**{outer: [f"L{at}" for at in level], inner: replicate + 1})


@pytest.mark.parametrize("every", [None, "6h"])
@pytest.mark.parametrize(
    ("outer", "new", "kept"), [("batch", "batch", "rep"), ("treatment", "rep", "treatment")]
)
def test_a_batch_of_two_columns_keeps_them_and_gets_new_names(
    outer, new, kept, every, tmp_path, unscored
):
    real = replicated(outer)
    inoculum.synthesize(real, tmp_path / "made.csv", every=every)
    made = pd.read_csv(tmp_path / "made.csv")
    assert list(made) == [*real, "synthetic"]
    assert made[new].nunique() == 12 and not made[new].isin(real[new]).any()
    assert made[kept].isin(real[kept]).all()
    assert not made.duplicated([outer, "rep", "hour"]).any()


@pytest.mark.parametrize("outer", ["batch", "treatment"])
def test_new_names_in_a_batch_of_two_columns_are_no_fault_to_compare(outer, tmp_path):
    real = replicated(outer)
    inoculum.synthesize(real, tmp_path / "made.csv")
    result = inoculum.compare(real, tmp_path / "made.csv")
    assert result.made[f"{outer}+rep"].nunique() == 12
    assert result.results["checks"]["impossible_rows"]["value"] == 0
    assert result.results["checks"]["detection"]["value"] < 0.8


def test_a_batch_of_treatments_alone_keeps_them_and_adds_its_joint_column():
    real = replicated("strain", "medium")
    made = inoculum.synthesize(real, group="strain,medium", factor=2).frame
    assert set(made["strain"]) == set(real["strain"]) and set(made["medium"]) == {"1", "2"}
    assert made["strain+medium"].nunique() == 24
