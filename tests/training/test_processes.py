"""Training in real processes: killed, preempted, and on two hosts."""

import os
import signal
import socket
import subprocess
import time

import numpy as np
import pytest
import stand_in
from helpers import COMMAND, TINY, cli, column

from jaxphase.runs.run import Run

SAME_AS_RUN_FOLDER = (*TINY, "split.test=[synthetic-0]")


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.002)


def test_killed_during_a_save_then_preempted(run_folder, data, tmp_path):
    arguments = ["train", "tgan", "--data", data.folder, "--out", tmp_path, *SAME_AS_RUN_FOLDER]
    saves = tmp_path / "checkpoints" / "phases.0"
    with subprocess.Popen([*COMMAND, *arguments, "train.checkpoint_seconds=0"]) as process:
        wait_for(lambda: list(saves.glob("[4-9]*tmp*")), process)
        process.kill()
    with subprocess.Popen(
        [*COMMAND, *arguments, "train.checkpoint_seconds=0"], stderr=subprocess.PIPE, text=True
    ) as process:
        wait_for(lambda: list(saves.glob("1[2-9]")), process)
        process.send_signal(signal.SIGTERM)
        assert "after saving a checkpoint" in process.communicate()[1]
    assert process.returncode == 1 and not (tmp_path / "weights.npz").exists()
    assert cli(*arguments).returncode == 0
    np.testing.assert_equal(Run.open(tmp_path).weights, Run.open(run_folder).weights)
    assert column(tmp_path) == column(run_folder)
    assert (tmp_path / "curves.png").is_file()


def on_two_hosts(folder, *arguments, stop_when=None):
    """Each host has a cache and a working folder of its own, and they share only a bucket. Gives their error output."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    hosts = []
    for id in "01":
        (folder / id).mkdir(exist_ok=True)
        options = "--plugin", stand_in.__file__, "--coordinator", address, "--processes", "2", "--process-id", id
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": "1", "JAXPHASE_CACHE": str(folder / id / "cache")}
        hosts.append(
            subprocess.Popen(
                [*COMMAND, *options, *arguments], env=environment, cwd=folder / id, stderr=subprocess.PIPE, text=True
            )
        )
    try:
        if stop_when:
            wait_for(stop_when, hosts[0])
            hosts[1].send_signal(signal.SIGTERM)
        errors = [host.communicate(timeout=300)[1] for host in hosts]
    finally:
        for host in hosts:
            host.kill()
    assert [host.returncode for host in hosts] == [int(bool(stop_when))] * 2, errors
    return errors


def test_two_hosts_with_a_bucket_match_one_and_a_single_device_carries_on(run_folder, data, bucket, tmp_path):
    bucket.put(str(data.folder), "test://b/data", recursive=True)
    arguments = ["train", "tgan", "--data", "test://b/data", "--out", "test://b/run", *SAME_AS_RUN_FOLDER]

    def has_validated():
        return any(own["size"] for name, own in bucket.find("b/run", detail=True).items() if "metrics" in name)

    errors = on_two_hosts(tmp_path, *arguments, "train.checkpoint_seconds=0.1", stop_when=has_validated)
    assert all("after saving a checkpoint" in error for error in errors)
    done = cli("--plugin", stand_in.__file__, *arguments, env=os.environ | {"JAX_NUM_CPU_DEVICES": "1"})
    assert "The finished run is in test://b/run." in done.stdout, done.stderr
    bucket.get("b/run", str(tmp_path / "run"), recursive=True)
    assert column(tmp_path / "run") == pytest.approx(column(run_folder), rel=1e-3)
    assert column(tmp_path / "run", "validation") == pytest.approx(column(run_folder, "validation"), abs=0.01)


def test_hosts_stream_their_own_matches_and_stop_early_together(data, bucket, tmp_path):
    bucket.put(str(data.folder), "test://b/data", recursive=True)
    split = "split={train: [synthetic-0, synthetic-1], validation: [synthetic-2]}"
    slow = "train={learning_rate: 1.0e-12, weight_decay: 0, epochs: 9, patience: 1, data_gb: 0.002}"
    on_two_hosts(tmp_path, "train", "tgan", "--data", "test://b/data", "--out", "run", *TINY, split, slow)
    assert column(tmp_path / "0" / "run", "epoch") == [1, 2] and column(tmp_path / "0" / "run", "blocks")[0] > 1
    assert not (tmp_path / "1" / "run").exists()
    fetched = [{path.name.split(".")[0] for path in (tmp_path / id).rglob("*.array_record*")} for id in "01"]
    assert "tgan-match_1" not in fetched[0] or "tgan-match_0" not in fetched[1]
