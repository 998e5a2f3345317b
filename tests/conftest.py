import os
import shutil
import tempfile

os.environ["JAX_NUM_CPU_DEVICES"] = "2"
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAXPHASE_CACHE"] = CACHE = tempfile.mkdtemp(prefix="jaxphase-tests-")
os.environ["JAX_COMPILATION_CACHE_DIR"] = f"{CACHE}/compiled"
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=1"  # the tests spend their time compiling
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import hypothesis
import pytest
from helpers import TINY

import jaxphase
from jaxphase import registry

jaxphase.tune_jax()
hypothesis.settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
hypothesis.settings.load_profile("quick")


def pytest_unconfigure():
    shutil.rmtree(CACHE, ignore_errors=True)


@pytest.fixture(scope="session")
def match():
    return jaxphase.synthetic_match(0, minutes=4)


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return jaxphase.prepare(
        [jaxphase.synthetic_match(seed, minutes=6) for seed in range(3)], tmp_path_factory.mktemp("data")
    )


@pytest.fixture(scope="session")
def run_folder(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    jaxphase.train("tgan", data, folder, [*TINY, "split.test=[synthetic-0]"])
    return folder


@pytest.fixture
def registries(monkeypatch):
    """Whatever a test registers is gone after it."""
    for own in (registry.MODELS, registry.LAYERS, registry.FEATURES, registry.LOSSES):
        monkeypatch.setattr(own, "parts", {part.name: part for part in own.all()})


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    """An empty object store at `test://`."""
    import stand_in

    (tmp_path / "objects").mkdir()
    monkeypatch.setenv(stand_in.HOME, str(tmp_path / "objects"))
    return stand_in.ObjectStore()
