"""Figures of training and of scores."""

import json
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jaxphase.report.canvas import DIVERGING, draw_matrix, grid, styled
from jaxphase.report.palette import FAINT, INK, LINES
from jaxphase.runs.run import read_record
from jaxphase.systems.catalogue import task_of
from jaxphase.systems.config_files import stored
from jaxphase.systems.tasks import TASKS
from jaxphase.taxonomy import titled

_MOST_MATRICES = 16
_WHEN = {"raw": "before post-processing", "decoded": "after post-processing"}


@styled
def learning_curves(run: str | Path) -> Figure:
    """Training loss and validation score by epoch, for each network of a run folder."""
    lines = [json.loads(line) for line in (Path(run) / "metrics.jsonl").read_text(encoding="utf-8").splitlines()]
    task = task_of(stored(read_record(Path(run))["config"], Path(run)).checked())
    titles = {"loss": "Training loss", "validation": f"Validation {'frame F1' if task.has_classes else 'AUROC'}"}
    keys = [key for key in titles if lines[0][key] is not None]
    figure, (row,) = grid(1, len(keys), 5, 3.4)
    networks = list(dict.fromkeys(line["network"] for line in lines))
    for axes, key in zip(row, keys):
        for network, member in dict.fromkeys((line["network"], line["member"]) for line in lines):
            own = [
                (line["epoch"], line[key]) for line in lines if (line["network"], line["member"]) == (network, member)
            ]
            axes.plot(
                *zip(*own), ".-", color=LINES[networks.index(network) % len(LINES)], label=None if member else network
            )
        axes.set(title=f"{titles[key]} by epoch", xlabel="Epoch", ylabel=titles[key])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    row[0].legend(title="Network")
    return figure


@styled
def iotd_matrices(scores: dict[str, Any]) -> Figure:
    """IoT-D F1 of intentions and phases, before and after post-processing, from `evaluate` or a model of `crossval`."""
    figure, panels = grid(2, len(scores["phases"]), 5.4, 4.4, height_ratios=[2, 3])
    for level, row in zip(("intentions", "phases"), panels):
        for (when, own), axes in zip(scores[level].items(), row):
            names = titled(own["class_f1"])
            draw_matrix(axes, np.array(own["iotd"]["f1"]), names, names, vmax=1)
            axes.set(
                title=f"{level.capitalize()} {_WHEN[when]}: {own['iotd_f1']:.3f}", ylabel="True", xlabel="Predicted"
            )
    figure.suptitle("IoT-D F1 of each true class with each predicted one, and the mean of the diagonal")
    return figure


@styled
def class_f1(summary: dict[str, Any]) -> Figure:
    """Frame F1 by class, for each model of a `crossval`."""
    models = summary["models"]
    columns = max(1, min(len(models), 6, 140 // (max(map(len, models)) + 8)))
    figure, panels = grid(1, 2, 6.5, 3.8 + 0.25 * -(-len(models) // columns), width_ratios=[1, 2], sharey=True)
    for level, axes in zip(("intentions", "phases"), panels[0]):
        for index, (name, scores) in enumerate(models.items()):
            own = scores[level]["decoded"]["class_f1"]
            places = np.arange(len(own)) + 0.8 * ((index + 0.5) / len(models) - 0.5)
            axes.bar(places, [value or 0 for value in own.values()], 0.8 / len(models), label=name)
        axes.set_xticks(range(len(own)), titled(own), rotation=20, ha="right")
        axes.set(title=level.capitalize(), ylim=(0, 1))
    panels[0, 0].set_ylabel("Frame F1")
    figure.suptitle("Frame F1 by class, over all the matches left out")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=columns)
    return figure


@styled
def iotd_differences(summary: dict[str, Any]) -> Figure:
    """Each model's IoT-D F1 matrix for phases, minus that of the first model."""
    (first, reference), *others = ((name, own["phases"]["decoded"]) for name, own in summary["models"].items())
    columns = min(len(others), 3)
    figure, panels = grid(-(-len(others) // columns), columns, 4.9, 4.3)
    for axes in panels.flat[len(others) :]:
        axes.set_axis_off()
    for (name, own), axes in zip(others, panels.flat):
        names, difference = titled(own["class_f1"]), np.subtract(own["iotd"]["f1"], reference["iotd"]["f1"])
        draw_matrix(axes, difference, names, names, "{:+.2f}", cmap=DIVERGING, vmin=-0.5, vmax=0.5)
        axes.set(title=textwrap.fill(name, 36, break_on_hyphens=False), ylabel="True", xlabel="Predicted")
    figure.suptitle(f"IoT-D F1 minus that of {first}")
    return figure


@styled
def fold_spread(summary: dict[str, Any]) -> Figure:
    """Each model's score on each match left out, with the pooled score."""
    models, task = summary["models"], TASKS[summary["task"]]
    titles = task.headlines
    figure, (row,) = grid(1, len(titles), 6.5, 1.6 + 0.35 * len(models), sharey=True)
    for (key, title), axes in zip(titles.items(), row):
        for index, scores in enumerate(models.values()):
            values = [fold[key] for fold in scores["folds"] if fold[key] is not None]
            axes.plot(values, [index] * len(values), "o", color=LINES[0], alpha=0.5)
            axes.plot(task.main_scores(scores)[key] or np.nan, index, "|", color=INK, ms=16, mew=2)
        axes.set_yticks(range(len(models)), list(models))
        axes.set(xlabel=title, ylim=(len(models) - 0.5, -0.5))
    figure.suptitle("Scores on each match left out (dots), and on all pooled (bar)")
    return figure


@styled
def calibration(models: dict[str, Any]) -> Figure:
    """Predicted against observed shot rates, for scores by model name."""
    figure, ((axes,),) = grid(1, 1, 6.5, 4.6)
    axes.axline((0, 0), slope=1, color=FAINT)
    for name, scores in models.items():
        axes.plot(*np.array(scores["every_step"]["reliability"]).T, ".-", label=name)
    axes.set(xlabel="Predicted probability of a shot, in ten bins of equal count", ylabel="Share that ended in a shot")
    axes.set_title("Calibration: on the grey line, probabilities are right")
    figure.legend(loc="outside right center")
    return figure


def _phase_figures(summary: dict[str, Any]) -> dict[str, Figure]:
    models = summary["models"]
    matrices = {f"iotd-{name}": iotd_matrices(scores) for name, scores in list(models.items())[:_MOST_MATRICES]}
    differences = {"differences": iotd_differences(summary)} if 1 < len(models) <= _MOST_MATRICES else {}
    return {"class-f1": class_f1(summary)} | matrices | differences


def crossval_figures(summary: dict[str, Any]) -> dict[str, Figure]:
    """Those that `crossval` writes, by name."""
    by_task = {"phases": _phase_figures, "shots": lambda own: {"calibration": calibration(own["models"])}}
    return {"folds": fold_spread(summary)} | by_task[summary["task"]](summary)
