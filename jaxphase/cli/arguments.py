"""Argument handling."""

import gc
import io
import json
import os
import sys
import textwrap
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from jaxphase import __version__
from jaxphase.backend.runtime import join_hosts, tune_jax
from jaxphase.bundled import bundled
from jaxphase.cli import matches, training
from jaxphase.errors import ConfigError, JaxphaseError, shown

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

Match = Annotated[str, Argument(help="A folder or zip archive of one match's files, or the word 'sample'.")]
Out = Annotated[str, Option(metavar="FOLDER", help="The folder to write. It can be a URL, such as gs://bucket/name.")]
Data = Annotated[str, Option(metavar="FOLDER", help="A data set written by 'prepare', or its URL.")]
Model = Annotated[str, Option(help="tgan, skillcorner, live, shot, rules, or a run folder.")]
ModelOfLabels = Annotated[
    str | None,
    Option(help="tgan, skillcorner, live, shot, rules or a run folder. Default: tgan, or as --labels needs."),
]
Labels = Annotated[Path | None, Option(help="Your own or corrected phases, which take the place of the model's.")]
Matches = Annotated[list[str], Argument(metavar="MATCHES...", help="Match folders, or folders of them.")]
Minute = Annotated[str, Option(metavar="MINUTE", help="A time on the match's clock: 63:12, or 45+1:30 in added time.")]
Provider = Annotated[str | None, Option(help="Whose files these are. By default they are recognised.")]
Taxonomy = Annotated[str | None, Option(help="paper, skillcorner or a YAML file. By default, the one the labels use.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results, unless they have been edited.")]
Together = Annotated[bool | None, Option(help="Train networks of one shape under vmap. Default on accelerators.")]

# The backspace keeps the lines as they are; names would otherwise be broken at their hyphens.
_CONFIGS = "\b\n" + textwrap.fill(f"Configs: {', '.join(bundled('configs'))}", 76, break_on_hyphens=False)


def _say(line: str) -> None:
    typer.echo(shown(line))


def _version(asked: bool) -> None:
    if asked:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def options(
    plugin: Annotated[
        list[str] | None, Option(help="A Python file or module that registers parts; repeatable.")
    ] = None,
    distributed: Annotated[bool, Option("--distributed", help="Join the other hosts of a TPU pod or cluster.")] = False,
    coordinator: Annotated[
        str | None, Option(help="HOST:PORT of process 0, where hosts are not found unaided.")
    ] = None,
    processes: Annotated[int | None, Option(help="With --coordinator: how many processes there are.")] = None,
    process_id: Annotated[int | None, Option(help="With --coordinator: which one this is, from 0.")] = None,
    version: Annotated[bool, Option("--version", callback=_version, is_eager=True, help="Print the version.")] = False,
) -> None:
    """Tactical phases and shot probabilities from football tracking data."""
    tune_jax()
    if (coordinator, processes, process_id).count(None) not in (0, 3):
        raise ConfigError("--coordinator, --processes and --process-id go together")
    if distributed or coordinator:
        join_hosts(coordinator, processes, process_id)
    if plugin:
        from jaxphase.registry import load_plugin

        for name in plugin:
            load_plugin(name)


@app.command()
def demo(out: Out = "out/demo", overwrite: Overwrite = False) -> None:
    """Prepare, train, score and annotate the sample match, offline."""
    training.demo(_say, out, overwrite)


@app.command()
def prepare(
    sources: Annotated[list[str], Argument(help="Match folders, folders of them, zip archives or a recipe name.")],
    out: Out,
    labels: Annotated[str, Option(help="auto, user, vendor, rules, or one label file for all matches.")] = "auto",
    taxonomy: Taxonomy = None,
    provider: Provider = None,
    rate: Annotated[float, Option(help="Steps a second of the phase features.")] = 5.0,
    attributes: Annotated[Path | None, Option(help="A table of player attributes, for shot models.")] = None,
    files: Annotated[Path | None, Option(help="A local copy of a recipe's files, instead of downloading.")] = None,
    jobs: Annotated[
        int | None, Option(min=1, help="Matches worked on at once. Default: as cores and memory allow.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn matches into a data set."""
    choices = {"labels": labels, "taxonomy": taxonomy, "provider": provider, "rate": rate, "attributes": attributes}
    training.prepare(_say, sources, out, **choices, files=files, jobs=jobs, overwrite=overwrite)


@app.command(epilog=_CONFIGS)
def train(
    config: Annotated[str, Argument(help="A bundled config, listed below, a YAML file or a plugin's model.")],
    data: Data,
    out: Out,
    overrides: Annotated[list[str] | None, Argument(help="Settings such as train.epochs=5.")] = None,
    together: Together = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a model, or carry on with an interrupted run."""
    training.train(_say, config, data, out, overrides or [], together=together, overwrite=overwrite)


@app.command(epilog=_CONFIGS)
def crossval(
    configs: Annotated[
        list[str],
        Argument(
            help="Configs, then settings such as train.epochs=5, or train.epochs=5,10 for a variant with each value."
        ),
    ],
    data: Data,
    out: Out,
    seeds: Annotated[int, Option(min=1, help="Runs of each fold.")] = 1,
    one_split: Annotated[
        bool, Option("--one-split", help="Score on the validation matches, instead of every fold.")
    ] = False,
    together: Together = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare configs and settings, leaving one match out at a time."""
    overrides = [word for word in configs if "=" in word and not Path(word).is_file()]
    names = [word for word in configs if word not in overrides]
    training.crossval(
        _say,
        names,
        data,
        out,
        overrides,
        seeds=seeds,
        one_split=one_split,
        together=together,
        overwrite=overwrite,
    )


@app.command()
def annotate(
    match: Match,
    out: Out = "out/annotation",
    model: ModelOfLabels = None,
    labels: Labels = None,
    provider: Provider = None,
    kick_off: Annotated[
        list[str] | None, Option(help="For Sportscode: each kick-off on the video, in turn, as seconds or mm:ss.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a match's phases, shots, probabilities, timeline and report."""
    matches.annotate(_say, match, out, model, provider, overwrite, kick_off or [], labels)


@app.command()
def evaluate(
    runs: Annotated[
        list[str] | None, Argument(help="A run folder or a shipped model. Several are compared with the first.")
    ] = None,
    data: Annotated[str | None, Option(metavar="FOLDER", help="A data set written by 'prepare', or its URL.")] = None,
    match: Annotated[list[str] | None, Option(help="A match to score; repeatable. Default: the test matches.")] = None,
    truth: Annotated[Path | None, Option(help="A label file, to score another against.")] = None,
    predicted: Annotated[Path | None, Option(help="The label file to score.")] = None,
    taxonomy: Taxonomy = None,
    as_json: Annotated[bool, Option("--json", help="Print every score and matrix as JSON.")] = False,
) -> None:
    """Score a model on a data set, or one label file against another."""
    from jaxphase.report.tables import evaluation_text

    if runs and data and not (truth or predicted):
        from jaxphase.analysis.evaluate import evaluate

        scores = evaluate([*runs] if len(runs) > 1 else runs[0], data, match)
    elif truth and predicted and not (runs or data):
        from jaxphase.analysis.agreement import compare_files

        scores = compare_files(truth, predicted, taxonomy)
    else:
        raise ConfigError("give RUN --data DIR, or --truth FILE --predicted FILE")
    typer.echo(json.dumps(scores) if as_json else evaluation_text(scores))


@app.command()
def explain(
    match: Match,
    out: Out,
    model: Annotated[str, Option(help="tgan, skillcorner, shot, or the run folder of a graph network.")] = "tgan",
    provider: Provider = None,
    overwrite: Overwrite = False,
) -> None:
    """Show what a phase model attends to, or why a shot model expects a shot."""
    matches.explain(_say, match, out, model, provider, overwrite)


@app.command()
def styles(
    folders: Matches,
    out: Out,
    model: Model = "tgan",
    team: Annotated[list[str] | None, Option(help="Keep only this team, by any part of its name; repeatable.")] = None,
    provider: Provider = None,
    overwrite: Overwrite = False,
) -> None:
    """Tabulate and chart each team's playing style over many matches."""
    matches.styles(_say, folders, out, model, provider, overwrite, team or [])


@app.command()
def players(
    folders: Matches,
    out: Out,
    model: Annotated[str, Option(help="shot, or the run folder of a shot model.")] = "shot",
    provider: Provider = None,
    overwrite: Overwrite = False,
) -> None:
    """Tabulate and chart what each player's actions added to the chance of a shot."""
    matches.players(_say, folders, out, model, provider, overwrite)


@app.command()
def similar(
    folders: Matches,
    to: Minute,
    out: Out = "out/similar",
    model: Annotated[str, Option(help="tgan, skillcorner, or the run folder of a phase network.")] = "tgan",
    count: Annotated[int, Option(min=1, max=100, help="How many moments to find.")] = 10,
    provider: Provider = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the moments most like one of the first match, in all the matches given."""
    matches.similar(_say, folders, to, out, model, count, provider, overwrite)


@app.command()
def clip(
    match: Match,
    at: Minute,
    out: Annotated[str, Option(metavar="FILE", help="A .gif, or a still: .png, .jpg, .pdf or .svg.")],
    before: Annotated[float, Option(help="Seconds that a GIF shows before the moment.")] = 4.0,
    after: Annotated[float, Option(help="Seconds that it shows after.")] = 6.0,
    model: ModelOfLabels = None,
    labels: Labels = None,
    provider: Provider = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Draw a moment as a GIF or a still, for a slide or a paper."""
    matches.clip(_say, match, at, out, model, labels, provider, before=before, after=after, overwrite=overwrite)


def main() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # XLA's own logging
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # team names that the terminal cannot show
    gc.set_threshold(1_000_000)  # imports and tracing make many objects and little garbage
    try:
        app()
    except (JaxphaseError, OSError) as error:
        for line in str(error).splitlines():
            typer.echo(f"error: {line}", err=True)
        sys.exit(1)
    except MemoryError:
        sys.exit("error: the memory ran out")
    finally:
        gc.freeze()  # spares the last collection, which takes a third of a second
