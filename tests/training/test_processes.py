"""Training in real processes: killed, preempted, and on two hosts."""

import json
import os
import signal
import socket
import subprocess
import time

import numpy as np
import pytest
from helpers import COMMAND, TINY, cli

from jaxphase.runs.run import Run

SAME_AS_RUN_FOLDER = (*TINY, "split.test=[synthetic-0]")


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.002)


def losses(folder):
    return [json.loads(line)["loss"] for line in (folder / "metrics.jsonl").read_text().splitlines()]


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
    assert losses(tmp_path) == losses(run_folder)
    assert (tmp_path / "curves.png").is_file()


def test_two_hosts_match_one_and_the_checkpoint_opens_on_one_device(run_folder, data, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    arguments = ["train", "tgan", "--data", data.folder, "--out", tmp_path, *SAME_AS_RUN_FOLDER]
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "1"}
    hosts = [
        subprocess.Popen(
            [*COMMAND, "--coordinator", address, "--processes", "2", "--process-id", id, *arguments], env=environment
        )
        for id in "01"
    ]
    try:
        assert [host.wait(300) for host in hosts] == [0, 0]
    finally:
        for host in hosts:
            host.kill()
    assert losses(tmp_path) == pytest.approx(losses(run_folder), rel=1e-3)
    weights = Run.open(tmp_path).weights
    (tmp_path / "weights.npz").unlink()
    assert cli(*arguments, env=environment).returncode == 0
    np.testing.assert_equal(Run.open(tmp_path).weights, weights)
