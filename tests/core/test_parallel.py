import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import pytest
from distributed import Client
from studies import traces, write_traces

import inoculum
from inoculum.core.options import RunOptions
from inoculum.core.parallel import workers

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


def test_a_cluster_gives_the_local_results_though_a_worker_stops(cluster, tmp_path):
    address, client, worker = cluster
    data = write_traces(traces(signal=0.1), tmp_path / "data")
    killed_after = []

    def stop_a_worker_mid_run():
        for _ in range(3000):
            if min((done := tasks_done(client)).values()) >= 2:
                worker.kill()
                killed_after.append(sum(done.values()))
                return
            time.sleep(0.02)

    killer = threading.Thread(target=stop_a_worker_mid_run)
    killer.start()
    remote = inoculum.train(data, recipe=RECIPES, scheduler=address)
    killer.join()
    assert remote.results == inoculum.train(data, recipe=RECIPES, jobs=1).results
    [survivor_did] = tasks_done(client).values()
    assert survivor_did > killed_after[0]


def test_an_address_that_is_no_scheduler_is_named():
    with pytest.raises(inoculum.InputError, match="No dask scheduler"):
        workers(RunOptions(scheduler="nonsense://127.0.0.1:1")).__enter__()
