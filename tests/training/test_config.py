import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxphase.bundled import bundled
from jaxphase.errors import ConfigError, JaxphaseError
from jaxphase.systems.config import Split, nested
from jaxphase.systems.config_files import load_config, stored
from jaxphase.training.splits import folds, resolve_split


@pytest.mark.parametrize("name", bundled("configs"))
def test_bundled_configs_load(name):
    """Strictly, as a user's copy would be. `flat` is what a run records, and gives the same config again."""
    config = load_config(bundled("configs")[name])
    assert config.name == name and stored(nested(config.flat()), name).checked().flat() == config.flat()


def test_extends_and_overrides(tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: soccerai-gcn\ntrain: {learning_rate: 1e-4}\n")
    config = load_config(tmp_path / "mine.yaml", ["graph.layers=3", "split.test=[12, a]"])
    assert (config.graph.width, config.graph.layers, config.train.learning_rate, config.split.test) == (
        256,
        3,
        1e-4,
        ("12", "a"),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train: {epoch: 3}", "train: unknown key 'epoch'; did you mean 'epochs'"),
        ("train: {lr: 3}", "did you mean 'learning_rate'"),
        ("train: {batch_size: 3}", "did you mean 'batch'"),
        ("epochs: 3", "did you mean 'train.epochs'"),
        ("paper: {width: 8}", "the model 'tgan' has no setting paper.width"),
        ("graph: {neighbours: 3}", "graph.neighbours makes no difference"),
        ("graph: {backbone: absent}", "no graph layer 'absent' is registered"),
        ("model: os.system", "no model 'os.system' is registered"),
        ("train: {epochs: 0}", "train.epochs"),
        ("graph: {heads: 5}", "does not divide"),
        ("model: tgan\nmodel: shot", "line 2.*given twice"),
        ("extends: mine.yaml", "circle"),
        ("model: !!python/name:os.getcwd", "not valid YAML"),
    ],
)
def test_faults(text, message, tmp_path):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(JaxphaseError, match=message):
        load_config(tmp_path / "mine.yaml")


@given(
    st.sampled_from(["", "train", "train.epochs", "split.test", "model.x", "."]),
    st.text("=[]{}:,&*!?-. 1a", max_size=8),
)
def test_any_override_is_taken_or_refused(key, value):
    with contextlib.suppress(JaxphaseError):
        assert load_config("tgan", [f"{key}={value}"]).train.epochs >= 1


@pytest.mark.parametrize(
    ("value", "ids"),
    [("[0012,2024_01,1e3,no]", ("0012", "2024_01", "1e3", "no")), ("1996435", ("1996435",)), ("1,2", ("1", "2"))],
)
def test_ids_are_text_as_typed(value, ids):
    assert load_config("tgan", [f"split.test={value}"]).split.test == ids


def test_splits_are_by_whole_match(data):
    split = resolve_split(Split(test=("synthetic-1",)), data, "tgan")
    assert (split.train, split.validation) == (("synthetic-0",), ("synthetic-2",))
    with pytest.raises(ConfigError, match="named twice"):
        resolve_split(Split(train=("synthetic-1",), test=("synthetic-1",)), data, "tgan")
    with pytest.raises(ConfigError, match=r"did you mean 'synthetic-1'. It is named by split.test; change that"):
        resolve_split(Split(test=("synthetic1",)), data, "tgan")
    for fold in folds(list("abcdefg")):
        assert sorted(fold.train + fold.validation + fold.test) == list("abcdefg")
        assert len(fold.validation) == len(fold.test) == 1
