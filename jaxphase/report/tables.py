"""Scores as text and tables."""

from typing import Any

from jaxphase.markdown import table
from jaxphase.systems.tasks import TASKS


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
    task = TASKS[scores["task"]]
    return "\n\n".join([*parts, *(task.comparison(scores["models"]) if "models" in scores else task.tables(scores))])


def crossval_text(summary: dict[str, Any]) -> str:
    """The result of `crossval`."""
    protocol = f"Each of {len(summary['matches'])} matches left out in turn"
    if summary.get("train"):
        protocol = (
            f"One split, scored on the matches that also chose each run's epoch ({', '.join(summary['matches'])})"
        )
    comparison = TASKS[summary["task"]].comparison(summary["models"])
    return "\n\n".join([f"{protocol}; pooled agreement with {summary['labels']}.", *comparison])


def crossval_table(summary: dict[str, Any]) -> Any:
    """A row for each variant of a `crossval`: its swept settings, and its pooled scores, as a DataFrame."""
    import pandas as pd

    rows = []
    for name, scores in summary["models"].items():
        main = TASKS[summary["task"]].main_scores(scores)
        numbers = {key: round(value, 4) for key, value in main.items() if isinstance(value, float)}
        rows.append({"variant": name} | numbers | {"training_seconds": round(scores["training_seconds"], 1)})
    settings = pd.DataFrame([scores.get("settings", {}) for scores in summary["models"].values()])
    scored = pd.DataFrame(rows)
    return pd.concat([scored[["variant"]], settings, scored.drop(columns="variant")], axis=1)


def fine_tuning_text(outcome: dict[str, Any], start: str) -> str:
    """What fine-tuning changed in its training matches."""
    rows = [[name, f"{before:.1%}", f"{after:.1%}"] for name, (before, after) in outcome["shares"].items()]
    return (
        f"Starting from '{start}', {outcome['followed']} of {outcome['corrections']} corrections are followed, "
        f"and {outcome['others_changed']:.1%} of the other frames have changed.\n\n"
        f"{table(['Share of time', 'Before', 'After'], rows)}\n"
    )
