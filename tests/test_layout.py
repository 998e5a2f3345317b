import ast
from pathlib import Path

import jax
import numpy as np

import jaxphase
from jaxphase.backend import compiling

PACKAGE = Path(jaxphase.__file__).parent
FOLDERS = "tracking readers graphs datasets backend models decoding metrics systems runs training analysis report cli"


def imported(path):
    """The entries of the package that a file imports, anywhere in it."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = [(prefix + alias.name).split(".") for alias in node.names]
            yield from (name[1] for name in names if name[0] == "jaxphase" and len(name) > 1)


def test_imports_run_one_way():
    rank = {name: number for number, name in enumerate(FOLDERS.split())}
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(rank)
    for path in PACKAGE.rglob("*.py"):
        top = path.relative_to(PACKAGE).parts[0]
        if not top.startswith("__"):
            assert [name for name in imported(path) if rank.get(name, -1) > rank.get(top, -1)] == [], path
            assert top not in ("analysis", "report") or "training" not in imported(path), path


def test_the_plain_model_is_short_and_uses_only_the_public_contract():
    path = PACKAGE / "systems" / "tgan_jraph.py"
    assert len(path.read_text(encoding="utf-8").splitlines()) < 100 and not list(imported(path))


def test_an_unknown_compiler_option_costs_only_itself(monkeypatch):
    known = compiling._cpu_options()
    monkeypatch.setattr(compiling, "_cpu_options", lambda: known | {"xla_cpu_no_such_option": True})
    assert compiling.compiled(lambda x: x + 1)(np.float32(1)) == 2
    assert compiling._accepted(*compiling._cpu_options().items()) == known


def test_tuning_after_jax_has_started(monkeypatch):
    devices = jax.device_count()
    monkeypatch.delenv("JAX_NUM_CPU_DEVICES")
    monkeypatch.setattr("jaxphase.backend.runtime.MAX_CPU_DEVICES", 1)
    jaxphase.tune_jax()
    assert jax.device_count() == devices
