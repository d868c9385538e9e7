"""A real scheduler and real worker processes, on loopback."""

import subprocess
import sys

import pytest

import uavphen

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster():
    options = {
        "n_workers": 0,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "processes": False,
        "protocol": "tcp",
    }
    with (
        distributed.LocalCluster(**options) as scheduler,
        distributed.Client(scheduler, set_as_default=False) as client,
    ):
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            scheduler.scheduler_address,
            "--host",
            "127.0.0.1",
        ]
        workers = [subprocess.Popen([*command, "--nthreads", "1", "--no-nanny", "--no-dashboard"]) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=60)
            yield scheduler.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_gives_the_local_organs_even_when_a_worker_is_killed(cluster, sample, tmp_path, monkeypatch):
    (address, workers), options = cluster, {"model": "cotton-bolls", "plots": sample / "plots.geojson"}
    local = uavphen.count(sample, tmp_path / "local.gpkg", **options)

    def kill_halfway(stage, done, total):
        if stage == "Detecting" and done == total // 2:
            workers[0].kill()

    monkeypatch.delattr("uavphen.jobs.executors.look_at")  # so none of it can run here
    remote = uavphen.count(sample, tmp_path / "remote.gpkg", scheduler=address, progress=kill_halfway, **options)
    assert workers[0].wait(10)
    assert remote.organs.equals(local.organs)
