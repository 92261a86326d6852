import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from eigcodec.cli import main
from eigcodec.collection.packing import groups
from eigcodec.collection.workers import Workers, abandoned, dask_cluster, local_processes, local_threads
from tests.archives import frames, pack, save_all


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Twelve groups, packed by one thread as local.eiga. Its path is relative, as a user's would be."""
    monkeypatch.setattr(groups, "_GROUP_SAMPLES", 6 * 64 * 64)
    images = {f"{seed}/{name}": image for seed in range(12) for name, image in frames(6, 64, seed).items()}
    monkeypatch.chdir(tmp_path)
    pack(save_all(images, tmp_path / "in"), "local.eiga")
    return tmp_path


def test_only_a_few_jobs_are_taken_ahead():
    jobs = iter(range(100))
    with ThreadPoolExecutor(2) as pool:
        assert next(Workers(pool, 2).map(abs, jobs)) == 0
    assert next(jobs) <= 5


def test_an_interrupt_tells_running_threads_to_stop():
    with pytest.raises(KeyboardInterrupt), local_threads(1) as workers:
        future = workers.executor.submit(lambda: abandoned().wait(60))
        raise KeyboardInterrupt
    assert future.result() is True


def test_threads_and_processes_give_the_same_bytes(folder):
    pack("in", "threads.eiga", workers=30)
    with local_processes(1) as workers:
        pack("in", "processes.eiga", executor=workers.executor)
    assert len({path.read_bytes() for path in folder.glob("*.eiga")}) == 1


def test_a_cluster_gives_the_same_bytes_even_if_a_worker_is_killed(folder, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.chdir("/")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        monkeypatch.chdir(folder)
        victim, process = min(client.run(os.getpid).items())
        killed = []

        def kill_midway(done):
            if 0.5 < done < 1 and not killed:
                killed.append(done)
                os.kill(process, signal.SIGKILL)

        with dask_cluster(cluster.scheduler_address) as (executor, size):
            pack("in", "killed.eiga", executor=executor, workers=size, progress=kill_midway)
        while killed and victim in client.nthreads():
            time.sleep(0.05)
        arguments = [
            "pack",
            "in",
            "-o",
            "cli.eiga",
            "--effort",
            "fast",
            "--scheduler",
            cluster.scheduler_address,
        ]
        assert CliRunner().invoke(main, arguments).exit_code == 0
    assert killed
    for name in ("killed.eiga", "cli.eiga"):
        assert (folder / name).read_bytes() == (folder / "local.eiga").read_bytes()
