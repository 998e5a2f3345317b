"""Results as a table and a chart."""

from matplotlib.figure import Figure

from bench.cases import COMPILED
from bench.runner import Row
from jaxphase.markdown import table
from jaxphase.report.canvas import grid, styled
from jaxphase.report.palette import INK

_TIMED_WHOLE = ("matches/s", "commands/s")


def _rate(row: Row, side: str) -> str:
    if side and row["peer"] is None:
        return "-"
    if f"{side}throughput" not in row:
        return str(next(iter(row["peer_settings"].values())))[:50]
    median, (low, high) = row[f"{side}throughput"], row[f"{side}quartiles"]
    figure = f"{1 / median:.2f} s" if row["unit"] in _TIMED_WHOLE else f"{median:,.{1 if median < 100 else 0}f}"
    return f"{figure} ±{(high - low) / 2 / median:.0%}"


def _both(row: Row, key: str) -> str:
    return " / ".join("-" if row.get(name) is None else f"{row[name]:.0f}" for name in (key, f"peer_{key}"))


def _peer(row: Row) -> str | None:
    """With its devices, if they are not ours."""
    name, devices = row.get("peer_setting") or row["peer"], row.get("peer_devices")
    return name if devices in (None, row.get("devices")) else f"{name}, on other devices: {devices[1]} × {devices[0]}"


def results_table(rows: list[Row]) -> str:
    """The timed cases, and below them those that were only compiled."""
    header = ["Case", "Peer", "Ratio", "Hardware", "Ours", "Peer's", "Compile s", "Step MB", "Peak MB", "Matrix share"]
    timed = [
        [
            row["case"],
            _peer(row),
            row["ratio"] and f"{row['ratio']:.{2 if row['ratio'] < 3 else 1}f}",
            row.get("hardware"),
            _rate(row, "") + (f" {row['unit']}" if row["unit"] not in _TIMED_WHOLE else ""),
            _rate(row, "peer_"),
            *(_both(row, key) for key in ("compile_s", "step_mb", "peak_mb")),
            row["matrix_share"] and f"{row['matrix_share']:.0%}",
        ]
        for row in rows
        if row["unit"] != COMPILED
    ]
    untimed = [
        [row["case"], *(row.get(key) and round(row[key]) for key in ("kernels", "kb_per_frame", "largest_per_frame"))]
        for row in rows
        if row["unit"] == COMPILED
    ]
    other = ["For an H100: compiled, not run", "Kernels", "kB moved a frame", "Largest array, values a frame"]
    return "\n\n".join(table(*own) for own in ((header, timed), (other, untimed)) if own[1])


@styled
def results_chart(rows: list[Row]) -> Figure:
    rows = [row for row in rows if row["ratio"]]
    figure, ((axes,),) = grid(1, 1, 8, 1.2 + 0.24 * len(rows))
    bars = axes.barh([f"{row['case']} v {row['peer']}" for row in rows], [row["ratio"] - 1 for row in rows], left=1)
    axes.bar_label(bars, [f"{row['ratio']:.3g}×" for row in rows], padding=3)
    axes.axvline(1, color=INK, linewidth=0.8)
    ratios = [1, *(row["ratio"] for row in rows)]
    axes.set(xscale="log", xlim=(min(ratios) / 2, max(ratios) * 2), ylim=(len(rows), -1))
    axes.set(xlabel="jaxphase's throughput over the peer's", title=rows[0]["hardware"] if rows else "")
    return figure
