"""The Python API: its names, its options and its errors."""

import importlib
import inspect
import pickle
import re
import threading
from dataclasses import fields, is_dataclass
from pathlib import Path

import numpy as np
import pytest
from studies import table, traces, write_traces

import inoculum
from inoculum.cli import COMMANDS, main
from inoculum.core import notes
from inoculum.core.options import DataOptions, RunOptions
from inoculum.core.parallel import parallel_map, workers
from inoculum.page import Result

PACKAGES = [path.parent.name for path in Path(inoculum.__file__).parent.glob("*/__init__.pyi")]


@pytest.fixture
def in_python():
    token = notes.spelling.set(notes.as_keyword)
    yield
    notes.spelling.reset(token)


@pytest.mark.parametrize("package", sorted(PACKAGES))
def test_public_classes_describe_their_parameters(package):
    module, lacking = importlib.import_module(f"inoculum.{package}"), []
    for kind in filter(inspect.isclass, (getattr(module, name) for name in module.__all__)):
        if not issubclass(kind, Result):  # which users never make
            bases = kind.__mro__ if is_dataclass(kind) else [kind]
            described = re.findall(r"^ +(\w+): ", "\n".join(b.__doc__ or "" for b in bases), re.M)
            names = inspect.signature(kind).parameters
            lacking += [f"{kind.__name__}.{name}" for name in names if name not in described]
    assert lacking == []


@pytest.mark.parametrize(
    "place",
    [
        "features.autoregressive:Autoregression",
        "imputation.blended:BlendImputer",
        "imputation.pooling:pool",
        "models.pca_forest:PCAForestClassifier",
        "models.rbf_plsr:RBFPLSRClassifier",
        "preprocessing.scaling:LogMinMax",
        "simulation.gc:simulate_traces",
        "simulation.gcims:simulate_records",
        "simulation.volatiles:planted_peaks",
        "store.model_file:load_model",
        "synthesis.latent_gaussian:LatentGaussian",
        "synthesis.registered_draws:RegisteredDraws",
        "synthesis.tables.trees:TreeSampler",
    ],
)
def test_what_released_manuals_import_is_there_and_in_its_package(place):
    module, name = f"inoculum.{place}".split(":")
    found = getattr(importlib.import_module(module), name)
    assert found.__module__ == module
    assert getattr(importlib.import_module(".".join(module.split(".")[:2])), name) is found


@pytest.mark.parametrize("name", COMMANDS)
def test_help_shows_every_option_in_python_and_in_the_terminal(name, capsys):
    function = getattr(inoculum, name)
    assert main([name, "--help"]) == 0
    shown = capsys.readouterr().out
    for option in fields(COMMANDS[name]):
        assert option.name in inspect.signature(function).parameters
        assert f"    {option.name}: " in function.__doc__
        assert f"--{option.name.replace('_', '-')} " in shown or option.name.upper() in shown


def test_options_take_pythons_own_forms():
    options = DataOptions(
        where={"label": ["a", "b"], "day": 3},
        crop={"retention_time": (100, 500.5)},
        mask={"drift_time": [(1, 2), (7, None)]},
        role={"pH": "number"},
        columns=table().columns[:2],
        ignore="salt",
        samples="sheet.csv",
        seed=np.int64(3),
        channel=254,
    )
    assert options.where == ("label=a", "label=b", "day=3")
    assert options.crop == ("retention_time=100:500.5",)
    assert options.mask == ("drift_time=1:2", "drift_time=7:")
    assert (options.role, options.columns) == (("pH=number",), ("batch", "day"))
    assert (options.ignore, options.samples) == (("salt",), Path("sheet.csv"))
    assert (options.seed, options.channel) == (3, "254")


def test_paths_may_be_strings_and_conditions_dictionaries(tmp_path):
    folder = write_traces(traces(groups=2), tmp_path / "runs")
    sheet = (folder / "samples.csv").rename(tmp_path / "sheet.csv")
    out = str(tmp_path / "runs.nc")
    result = inoculum.prepare(str(folder), out, samples=str(sheet), where={"label": "class 1"})
    assert result.records.samples["label"].tolist() == ["class 1"] * 4
    assert result.written == (Path(out),)


@pytest.mark.parametrize(
    ("name", "value", "allowed"),
    [
        ("dates", "dayfirst", '"day-first" or "month-first"'),
        ("task", "regression", '"classes" or "numbers"'),
        ("seed", 1.5, "a whole number"),
        ("jobs", 0, "1 or more"),
        ("overwrite", "no", "True or False"),
        ("ignore", [None], "a list"),
        ("recipe", [print], "a list"),
    ],
)
def test_a_value_that_an_option_cannot_have_is_refused(name, value, allowed):
    with pytest.raises(inoculum.InputError, match=allowed) as caught:
        inoculum.train(table(), **{name: value})
    assert caught.value.option == name


def test_python_and_the_terminal_each_name_an_option_their_own_way(in_python, tmp_path, capsys):
    table().drop(columns="label").to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(inoculum.InputError) as caught:
        inoculum.train(tmp_path / "t.csv")
    assert "`target`" in str(caught.value)
    assert "--" not in str(caught.value)
    assert pickle.loads(pickle.dumps(caught.value)).option == "target"
    assert main(["train", str(tmp_path / "t.csv"), "--out", str(tmp_path / "out")]) == 2
    assert "with --target:" in capsys.readouterr().err
    assert (
        str(inoculum.Decision("A.", change="Pass `--task classes`.")) == 'A. Pass `task="classes"`.'
    )


@pytest.mark.parametrize(("jobs", "most", "expected"), [(1, None, 1), (3, None, 3), (4, 2, 2)])
def test_threaded_work_runs_on_as_many_threads_as_there_are_jobs(jobs, most, expected):
    together = threading.Barrier(expected, timeout=30)

    def work(_):
        together.wait()
        return threading.get_ident()

    with workers(RunOptions(jobs=jobs)):
        assert len(set(parallel_map(work, range(12), "", "threads", most))) == expected
