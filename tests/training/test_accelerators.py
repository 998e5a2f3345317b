"""The accelerators' code path, run on the CPU."""

import contextlib
import json

import jax
import numpy as np
import pytest
from helpers import TINY, column, history, stopped_after

import jaxphase
from bench import ours
from jaxphase.backend.compiling import targeting
from jaxphase.backend.devices import row_mesh
from jaxphase.runs.run import Run
from jaxphase.systems.config_files import read_config
from jaxphase.systems.prediction import inference
from jaxphase.training.defaults import filling
from jaxphase.training.step import make_steps
from jaxphase.training.validation import make_count, make_predict

H100 = {"platform": "gpu", "devices": 1, "device_bytes": 60 << 30}
SMALL = "graph.width=8", "graph.layers=1", "temporal.width=8", "temporal.layers=1", "paper.width=8"


@contextlib.contextmanager
def as_accelerator():
    """A program is kept for its mesh, which is the same here."""
    try:
        for program in (programs := (make_steps, make_predict, make_count, inference)):
            program.cache_clear()
        with targeting("gpu"):
            yield
    finally:
        for program in programs:
            program.cache_clear()


def test_a_whole_run_gives_the_cpu_path_s_numbers(run_folder, data, tmp_path):
    with as_accelerator():
        run = jaxphase.train("tgan", data, tmp_path, [*TINY, "split.test=[synthetic-0]", "train.members=2"])
    first = [line for line in history(tmp_path) if line["member"] == 0]
    assert [line["loss"] for line in first] == pytest.approx(column(run_folder), rel=1e-3)
    assert [line["validation"] for line in first] == pytest.approx(column(run_folder, "validation"), abs=0.01)
    expected = Run.open(run_folder).weights["phases.0.head.kernel"]
    np.testing.assert_allclose(run.weights["phases.0.head.kernel"], expected, atol=2e-3)


@pytest.mark.parametrize("config", ["tgan", "tgan-paper", "soccerai-gatv2"])
def test_a_step_gives_the_cpu_path_s_gradient_and_lowers_for_accelerators(config):
    objective, variables, rows = ours.unpack(ours.make_workload(config, 4, 16, SMALL))
    arguments, states = ours.step_arguments(objective, variables, rows, 2), {}
    for platform in ("cpu", "gpu"):
        with targeting(platform):
            program = make_steps.__wrapped__(objective.network, objective.loss, row_mesh(), True)
        states[platform] = program(*arguments)
    jax.tree.map(
        lambda *own: np.testing.assert_allclose(*own, rtol=1e-3, atol=1e-6),
        *((s.loss, s.optimiser) for s in states.values()),
    )
    for platform in ("tpu", "cuda"):
        module = program.trace(*arguments).lower(lowering_platforms=(platform,)).as_text()
        products = [line for line in module.splitlines() if "dot_general" in line and "stablehlo" in line]
        assert "callback" not in module and products and all("[HIGH, HIGH]" in line for line in products)


@pytest.mark.parametrize(
    ("name", "given", "hardware", "steps", "expected"),
    [
        ("tgan", [], {"platform": "cpu"}, 10**7, (4, 128, 3e-3)),
        ("tgan", [], H100, 60_000, (16, 128, 6e-3)),
        ("tgan", [], H100, 10**7, (64, 128, 9e-3)),
        ("tgan", [], H100 | {"devices": 8}, 10**7, (128, 128, 9e-3)),
        ("tgan", [], H100 | {"device_bytes": 2 << 30}, 10**7, (16, 128, 6e-3)),
        ("tgan", ["train.batch=6"], H100, 10**7, (6, 128, 3e-3)),
        ("tgan", ["train.row=64", "train.learning_rate=1e-3"], H100, 10**7, (128, 64, 1e-3)),
        ("shot", [], H100, 10**7, (4, 128, 3e-3)),
        ("tgan-paper", [], H100, 10**7, (None, 128, None)),
    ],
)
def test_defaults_follow_the_hardware_and_the_data(name, given, hardware, steps, expected):
    written = read_config(name).with_overrides(given)
    train = filling(hardware, written.checked(), written, steps).train
    assert (train.batch, train.row, train.learning_rate) == expected


def test_a_run_records_its_defaults_and_keeps_them_on_other_hardware(data, tmp_path):
    settings = [*TINY[:2], "train={epochs: 2, row: 64}", "split.validation=[]"]
    with as_accelerator(), stopped_after(1):
        jaxphase.train("tgan", data, tmp_path, settings)
    run = jaxphase.train("tgan", data, tmp_path, settings)
    record = json.loads((tmp_path / "run.json").read_text())
    assert record["hardware"]["platform"] == "gpu" and record["config"]["train"]["matmul_precision"] == "high"
    assert record["config"]["train"]["batch"] == run.config.train.batch > 4
