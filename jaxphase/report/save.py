"""Results as folders of files. A folder is written whole or not at all."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxphase.analysis.annotation import Annotation
from jaxphase.analysis.season import PlayerValues, Styles
from jaxphase.analysis.similar import Similar
from jaxphase.outputs import file_name
from jaxphase.ownership import results
from jaxphase.report.match_figures import phase_shares, timeline
from jaxphase.report.page import report_page
from jaxphase.report.player_figures import player_chart
from jaxphase.report.similar_page import save_similar
from jaxphase.report.sportscode import sportscode
from jaxphase.report.spreadsheets import write_csv, write_phases

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def write_figure(figure: "Figure", path: Path) -> None:
    figure.savefig(path, pil_kwargs={"compress_level": 3})


def save(result: Any, out: str | Path, *, overwrite: bool = False, kick_offs: dict[int, float] | None = None) -> None:
    """Write the result of `annotate`, `explain`, `styles`, `players` or `similar` to a folder.

    Args:
        overwrite: Write into a folder that is not empty. Only files that are as jaxphase wrote them are replaced.
        kick_offs: For the Sportscode timeline, each period's kick-off in seconds of the video.
    """
    if isinstance(result, Similar):
        return save_similar(result, out, overwrite)
    writers: dict[type, tuple[str, Callable[[Any, Path], None]]] = {
        Annotation: ("annotate", functools.partial(write_annotation, kick_offs=kick_offs)),
        Styles: ("styles", _write_styles),
        PlayerValues: ("players", _write_chances),
    }
    command, write = writers.get(type(result), ("explain", _write_explanation))
    with results(out, command, overwrite) as folder:
        write(result, folder)


def write_annotation(annotation: Annotation, folder: Path, kick_offs: dict[int, float] | None = None) -> None:
    if len(annotation.match.events.row):
        _write_chances(annotation, folder)
        write_csv(annotation.shots, folder / "shots.csv")
    if not (annotation.match.freeze_frames and annotation.run.task.has_classes):
        annotation.frames.to_parquet(folder / "frames.parquet", index=False)
    if annotation.match.freeze_frames:
        return
    write_phases(annotation.phases, folder / "phases.csv")
    if len(annotation.unseen):
        write_csv(annotation.unseen, folder / "unseen.csv")
    write_csv(annotation.profiles, folder / "profiles.csv")
    (folder / "sportscode.xml").write_bytes(sportscode(annotation, kick_offs))
    (folder / "report.html").write_text(report_page(annotation), encoding="utf-8")
    write_figure(timeline(annotation), folder / "timeline.png")


def _write_chances(result: Annotation | PlayerValues, folder: Path) -> None:
    write_csv(result.chances, folder / "chances.csv")
    write_csv(result.players, folder / "players.csv")
    if len(result.players):
        write_figure(player_chart(result.players), folder / "players.png")


def _write_explanation(result: Any, folder: Path) -> None:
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


def _write_styles(styles: Styles, folder: Path) -> None:
    write_phases(styles.phases, folder / "phases.csv")
    for name, table in (("styles", styles.profiles), ("matches", styles.matches), ("shots", styles.shots)):
        write_csv(table, folder / f"{name}.csv")
    if len(styles.profiles):
        write_figure(phase_shares(styles.profiles, styles.taxonomy), folder / "styles.png")


def save_crossval(summary: dict[str, Any], out: Path) -> None:
    from jaxphase.report.score_figures import crossval_figures
    from jaxphase.report.tables import crossval_table, crossval_text

    with results(out, "crossval", overwrite=True) as folder:
        for name, figure in crossval_figures(summary).items():
            write_figure(figure, folder / f"{file_name(name)}.png")
        write_csv(crossval_table(summary), folder / "results.csv")
        (folder / "results.md").write_text(crossval_text(summary) + "\n", encoding="utf-8")
