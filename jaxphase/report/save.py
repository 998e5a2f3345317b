"""Results as folders of files. A folder is written whole or not at all."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from jaxphase.analysis.annotation import Annotation
from jaxphase.analysis.profiles import team_profiles
from jaxphase.outputs import file_name
from jaxphase.ownership import results
from jaxphase.report.exports import sportscode, write_csv, write_phases
from jaxphase.report.match_figures import phase_shares, timeline
from jaxphase.report.page import report_page
from jaxphase.report.player_figures import player_chart
from jaxphase.taxonomy import Taxonomy

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_figure(figure: "Figure", path: Path) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # a name in a script that the font lacks
        figure.savefig(path, pil_kwargs={"compress_level": 3})


def save(result: Any, out: str | Path, *, overwrite: bool = False, kick_offs: dict[int, float] | None = None) -> None:
    """Write the result of `annotate` or `explain` to a folder.

    Args:
        overwrite: Write into a folder that is not empty. Only files that are as jaxphase wrote them are replaced.
        kick_offs: For the Sportscode timeline, each period's kick-off in seconds of the video.
    """
    with results(out, "annotate" if isinstance(result, Annotation) else "explain", overwrite) as folder:
        if isinstance(result, Annotation):
            write_annotation(result, folder, kick_offs)
        else:
            _save_explanation(result, folder)


def write_annotation(annotation: Annotation, folder: Path, kick_offs: dict[int, float] | None = None) -> None:
    if len(annotation.match.events.row):
        _write_chances(annotation.chances, annotation.players, folder)
    if not (annotation.match.freeze_frames and annotation.run.task.has_classes):
        annotation.frames.to_parquet(folder / "frames.parquet", index=False)
    if annotation.match.freeze_frames:
        return
    write_phases(annotation.phases, folder / "phases.csv")
    (folder / "sportscode.xml").write_bytes(sportscode(annotation, kick_offs))
    (folder / "report.html").write_text(report_page(annotation), encoding="utf-8")
    write_figure(timeline(annotation), folder / "timeline.png")


def _write_chances(chances: pd.DataFrame, players: pd.DataFrame, folder: Path) -> None:
    write_csv(chances, folder / "chances.csv")
    write_csv(players, folder / "players.csv")
    if len(players):
        write_figure(player_chart(players), folder / "players.png")


def save_players(chances: pd.DataFrame, players: pd.DataFrame, out: Path) -> None:
    with results(out, "players", overwrite=True) as folder:
        _write_chances(chances, players, folder)


def _save_explanation(result: Any, folder: Path) -> None:
    from jaxphase.analysis.attention import RoleAttention
    from jaxphase.report.explanation_figures import attention_maps, chain_masks

    if isinstance(result, RoleAttention):
        write_csv(result.table, folder / "attention.csv")
        write_figure(attention_maps(result), folder / "attention.png")
        return
    write_csv(result.contributions, folder / "contributions.csv")
    for chain in result.most_confident().tolist():
        write_figure(
            chain_masks(result, chain), folder / f"chain-{chain + 1}-{'shot' if result.shot[chain] else 'no-shot'}.png"
        )


def save_styles(phases: pd.DataFrame, taxonomy: Taxonomy, out: Path) -> pd.DataFrame:
    """Each team's playing style over many matches, as a table and a chart."""
    profiles = team_profiles(phases, taxonomy)
    with results(out, "styles", overwrite=True) as folder:
        write_phases(phases, folder / "phases.csv")
        write_csv(profiles, folder / "styles.csv")
        write_figure(phase_shares(profiles, taxonomy), folder / "styles.png")
    return profiles


def save_crossval(summary: dict[str, Any], out: Path) -> None:
    from jaxphase.report.score_figures import crossval_figures
    from jaxphase.report.tables import crossval_table, crossval_text

    with results(out, "crossval", overwrite=True) as folder:
        for name, figure in crossval_figures(summary).items():
            write_figure(figure, folder / f"{file_name(name)}.png")
        write_csv(crossval_table(summary), folder / "results.csv")
        (folder / "results.md").write_text(crossval_text(summary) + "\n", encoding="utf-8")
