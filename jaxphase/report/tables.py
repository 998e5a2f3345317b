"""Scores as Markdown tables, which read as well in a terminal."""

import statistics
from typing import Any

_COLUMNS = {"frame_f1": "Frame F1", "iotd_f1": "IoT-D F1", "iou_f1": "IoU F1", "f1@10": "F1@10", "f1@25": "F1@25"}
_COLUMNS |= {"f1@50": "F1@50", "edit": "Edit"}
_SHOT_COLUMNS = {"auroc": "AUROC", "auroc_interval": "95% interval", "average_precision": "AP", "accuracy": "Accuracy"}
_SHOT_COLUMNS |= {"f1": "F1", "brier": "Brier", "calibration_error": "Calibration error"}
_WHEN = {"raw": "before decoding", "decoded": "after decoding"}


def _cell(value: object) -> str:
    if isinstance(value, list):
        return " to ".join(map(_cell, value))
    text = "-" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
    return text.replace("|", "\\|").replace("<", "\\<")


def table(header: list[str], rows: list[list[Any]]) -> str:
    cells = [[_cell(value) for value in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(cell.ljust(width) for cell, width in zip(row, widths))} |" for row in cells)


def _levels(scores: dict[str, Any]) -> dict[str, Any]:
    given = {f"Phases given {name}": own for name, own in scores.get("given_intention", {}).items()}
    return {"Intentions": scores["intentions"], "Phases": scores["phases"]} | given


def evaluation_text(scores: dict[str, Any]) -> str:
    """The result of `evaluate` or `compare_files`."""
    parts = [f"{scores['model']}" + (f" on {', '.join(scores['matches'])}" if scores["matches"] else "")]
    parts[0] += f". The scores are agreement with {scores['labels']}."
    parts += ["\n".join(scores["account"])] if "account" in scores else []
    by_start = scores.get("seen_by_start", {})
    if own := [id for id in scores["seen"] if id not in by_start]:
        parts.append(f"Not a test: the model was trained or validated on {', '.join(own)}.")
    if by_start:
        start = next(iter(by_start.values()))
        parts.append(
            f"Not a test: its starting weights, those of '{start}', had been trained on {', '.join(by_start)}."
        )
    if "every_step" in scores:
        rows = [
            [when.replace("_", " "), *(scores[when][key] for key in _SHOT_COLUMNS)]
            for when in ("every_step", "last_step")
        ]
        return "\n\n".join([*parts, table(["", *_SHOT_COLUMNS.values()], rows)])
    rows = [
        [f"{level}, {_WHEN[when]}" if len(whens) > 1 else level, *(own[key] for key in _COLUMNS)]
        for level, whens in _levels(scores).items()
        for when, own in whens.items()
    ]
    final = scores["phases"]["decoded"]
    matrix = [[name, f1, *row] for (name, f1), row in zip(final["class_f1"].items(), final["iotd"]["f1"])]
    header = ["True phase", "Frame F1", *final["class_f1"]]
    note = "Each phase's frame F1, then its IoT-D F1 with each predicted phase:"
    return "\n\n".join([*parts, table(["", *_COLUMNS.values()], rows), note, table(header, matrix)])


def crossval_text(summary: dict[str, Any]) -> str:
    """The result of `crossval`."""
    models, first = summary["models"], next(iter(summary["models"]))
    parts = [f"Each of {len(summary['matches'])} matches left out in turn; pooled agreement with {summary['labels']}."]
    if summary["task"] == "shots":
        for when in ("every_step", "last_step"):
            extra = [f"AUROC less {first}'s"] * (when == "every_step")
            rows = [
                [name, *(own[when][key] for key in _SHOT_COLUMNS), own["auroc_difference_interval"]]
                for name, own in models.items()
            ]
            header = [when.replace("_", " ").capitalize(), *_SHOT_COLUMNS.values(), *extra]
            parts.append(table(header, [row[: len(header)] for row in rows]))
        return "\n\n".join(parts)

    def spread(own: dict[str, Any], key: str) -> str:
        return f"{own['phases']['decoded'][key]:.3f} ± {statistics.stdev(fold[key] for fold in own['folds']):.3f}"

    def lead(own: dict[str, Any]) -> str:
        return f"{own['phases']['decoded']['frame_f1'] - models[first]['phases']['decoded']['frame_f1']:+.3f}"

    rows = [
        [name, spread(own, "frame_f1"), spread(own, "iotd_f1"), lead(own), round(own["training_seconds"])]
        for name, own in models.items()
    ]
    parts.append(
        table(
            ["Phases (± over folds)", "Frame F1", "IoT-D F1", f"Frame F1 less {first}'s", "Seconds in the loop"], rows
        )
    )
    for level in _levels(models[first]):
        rows = [
            [
                name,
                *(whens["raw"][key] for key in ("frame_f1", "iotd_f1")),
                *(whens["decoded"][key] for key in _COLUMNS),
            ]
            for name, whens in ((name, _levels(own)[level]) for name, own in models.items())
        ]
        parts.append(table([level, "Raw frame F1", "Raw IoT-D F1", *_COLUMNS.values()], rows))
    by_class = {name: own["phases"]["decoded"]["class_f1"] for name, own in models.items()}
    parts.append(
        table(["Frame F1 by phase", *by_class[first]], [[name, *own.values()] for name, own in by_class.items()])
    )
    return "\n\n".join(parts)


def fine_tuning_text(outcome: dict[str, Any], start: str) -> str:
    """What fine-tuning changed in its training matches."""
    rows = [[name, f"{before:.1%}", f"{after:.1%}"] for name, (before, after) in outcome["shares"].items()]
    return (
        f"Starting from '{start}', {outcome['followed']} of {outcome['corrections']} corrections are followed, "
        f"and {outcome['others_changed']:.1%} of the other frames have changed.\n\n"
        f"{table(['Share of time', 'Before', 'After'], rows)}\n"
    )
