"""The manual's examples and the notebook run."""

import doctest
import re
import shlex
from pathlib import Path
from types import SimpleNamespace

import nbclient
import nbformat
import pytest
import typer
from helpers import blocks

from jaxphase import cli, runlength
from jaxphase.metrics import overlap
from jaxphase.systems.config_files import load_config
from jaxphase.tracking import clock, event_names
from jaxphase.training.sweeps import variants

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("jaxphase/shipped/*/README.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_pages(page, tmp_path, monkeypatch, registries):
    """Python runs, commands parse and name real configs and settings, and links lead somewhere."""
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "page"}
    for block in blocks(page, "python"):
        exec(block, names)
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        words, commands = shlex.split(line, comments=True), typer.main.get_command(cli.app).commands
        if words[:1] == ["jaxphase"]:
            at = next(index for index, word in enumerate(words) if word in commands)
            given = commands[words[at]].make_context("jaxphase", words[at + 1 :]).params
            settings = [word for word in words if "=" in word]
            if given.get("config"):
                load_config(given["config"], settings)
            if given.get("configs"):
                variants([word for word in given["configs"] if "=" not in word], settings)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        titles = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8")) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], anchor


@pytest.mark.parametrize("module", [clock, event_names, overlap, runlength])
def test_docstrings(module):
    result = doctest.testmod(module)
    assert result.attempted and not result.failed


def test_the_notebook_in_its_offline_mode(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXPHASE_QUICK", "1")
    notebook = nbformat.read(ROOT / "notebooks" / "tour.ipynb", 4)
    nbclient.NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 6
    assert "frames a second" in outputs[-1].text


@pytest.mark.parametrize(
    ("source", "installed", "wanted"),
    [
        ("https://example.org/a.git", "jax_cuda12_plugin", "jaxphase[cuda] @ git+https://example.org/a.git"),
        ("git+https://example.org/a.git", "jax-cuda13-plugin", "jaxphase[cuda13] @ git+https://example.org/a.git"),
        (str(ROOT), "libtpu", f"{ROOT}[tpu]"),
        ("", "libtpu", None),
    ],
)
def test_the_notebook_installs_the_runtime_s_extra_and_asks_for_a_restart(
    source, installed, wanted, tmp_path, monkeypatch
):
    commands = []

    def distributions():
        return [SimpleNamespace(name=name, version=len(commands)) for name in (installed, "numpy")]

    cell = nbformat.read(ROOT / "notebooks" / "tour.ipynb", 4).cells[1].source
    with (
        monkeypatch.context() as patch,
        pytest.raises(SystemExit, match="Upgraded numpy. .*Restart" if wanted else "SOURCE"),
    ):
        patch.chdir(tmp_path)
        patch.setattr("importlib.util.find_spec", lambda _: None)
        patch.setattr("importlib.metadata.distributions", distributions)
        patch.setattr("importlib.metadata.packages_distributions", lambda: {"numpy": ["numpy"]})
        patch.setattr("subprocess.run", lambda line, **_: commands.append(line[-1]) or SimpleNamespace(returncode=0))
        exec(cell.replace('SOURCE = ""', f"SOURCE = {source!r}"), {})
    assert commands == [wanted] * bool(wanted)
