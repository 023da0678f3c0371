import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from contextvars import copy_context
from unittest.mock import Mock

import numpy as np
import psutil
import pytest
from distributed import Client
from sklearn.svm import SVC
from studies import study_of, traces, write_traces

import inoculum
from inoculum.core import parallel
from inoculum.core.folds import over_splits
from inoculum.core.options import RunOptions
from inoculum.core.parallel import workers
from inoculum.models import validation
from inoculum.training.catalogue import build_recipes

RECIPES = ["ensemble+warp", "pls-da"]


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two worker processes on loopback."""
    address, dask = free_address(), [sys.executable, "-m", "dask"]
    local = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = [*dask, "worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny"]
    commands = [[*dask, "scheduler", "--host", address], worker, worker]
    with ExitStack() as stack:
        processes = []
        for command in commands:
            process = subprocess.Popen([*command, *local], cwd=tmp_path, stderr=subprocess.DEVNULL)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        client = stack.enter_context(Client(address, timeout=90, set_as_default=False))
        client.wait_for_workers(2, timeout=90)
        yield address, client, processes[1]


def tasks_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_a_cluster_gives_the_local_results_though_a_worker_stops(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "BYTES_FOR_THREADS", 1)  # a large study must go there too
    address, client, worker = cluster
    data = write_traces(traces(signal=0.1), tmp_path / "data")
    done_before = {}

    def stop_a_worker_mid_run(results, description, total):
        for result in results:
            if description == "Cross-validating" and not done_before:
                done_before.update(tasks_done(client))
                worker.kill()
            yield result

    context = copy_context()
    context.run(parallel.display.set, stop_a_worker_mid_run)
    remote = context.run(inoculum.train, data, recipe=RECIPES, scheduler=address)
    assert remote.results == inoculum.train(data, recipe=RECIPES, jobs=1).results
    [(survivor, done)] = tasks_done(client).items()
    assert done > done_before[survivor]


def test_a_large_study_on_threads_gives_the_results_of_one_core(monkeypatch):
    records, threads, fit = traces(signal=0.1), set(), validation._fit_and_apply
    alone = inoculum.train(records, jobs=1).results

    def watched(*arguments):
        threads.add(threading.get_ident())
        return fit(*arguments)

    monkeypatch.setattr(parallel, "BYTES_FOR_THREADS", 1)
    monkeypatch.setattr(validation, "_fit_and_apply", watched)
    assert inoculum.train(records, jobs=3).results == alone
    assert len(threads) > 1


@pytest.mark.parametrize(("free_gb", "expected"), [(2, 1), (11, 2), (64, 4)])
def test_no_more_folds_run_at_once_than_the_memory_holds(free_gb, expected, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: Mock(available=free_gb * 10**9))
    together = threading.Barrier(expected, timeout=30)

    def work(split):
        together.wait()
        return threading.get_ident()

    with workers(RunOptions(jobs=4)):
        used = over_splits(work, np.arange(2), [([0], [1])] * 8, "", shared=Mock(nbytes=10**9))
    assert len(set(used)) == expected


def test_recipes_that_may_share_a_global_seed_stay_off_threads():
    asked = ["pls-da+latent-gaussian", "ar-bpnn", SVC()]
    linear, neural = (
        build_recipes(study_of(traces()), asked, 0, {"autoencoder": stage})
        for stage in ("linear", "refined")
    )
    assert [recipe.suits_threads for recipe in linear] == [True, False, False]
    assert not neural[0].suits_threads


def test_an_address_that_is_no_scheduler_is_named():
    with pytest.raises(inoculum.InputError, match="No dask scheduler"):
        workers(RunOptions(scheduler="nonsense://127.0.0.1:1")).__enter__()
