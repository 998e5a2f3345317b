"""The page that replays a moment and those most like it."""

from pathlib import Path
from typing import Any

from jaxphase.analysis.similar import Similar
from jaxphase.ownership import results
from jaxphase.report.palette import colours
from jaxphase.report.replay import replayed_rows, span, tracks
from jaxphase.report.spreadsheets import write_csv
from jaxphase.report.templates import render

BEFORE_SECONDS, AFTER_SECONDS = 4.0, 6.0


def similar_page(found: Similar) -> str:
    hits = [found.query, *found.hits]
    clips: list[Any] = [None] * len(hits)
    matches: list[dict[str, Any]] = []
    for number in dict.fromkeys(hit.match for hit in hits):
        match, moments = found.load(number), found.season.moments[number]
        ranks = [rank for rank, hit in enumerate(hits) if hit.match == number]
        for rank in ranks:
            hit, about = hits[rank], found.describe(hits[rank])
            at, phase = float(moments.clock[hit.moment]), moments.phase[hit.moment]
            words = [f"{rank}. Similarity {hit.similarity:.2f}" if rank else "The moment asked for"]
            words += [f"against {about['opponent']}", f"match {match.id}", *["shown mirrored"] * about["other_wing"]]
            clips[rank] = span(match, at - BEFORE_SECONDS, at + AFTER_SECONDS, at) | {
                "id": f"moment-{rank}",
                "match": len(matches),
                "team": int(moments.team[hit.moment]),
                "title": moments.titles[phase],
                "detail": " · ".join(words),
                "colour": colours(len(moments.titles))[phase],
                "tags": {},
                "mark": at,
                "mirrored": about["other_wing"],
            }
        matches.append(tracks(match, replayed_rows(match, [clips[rank] for rank in ranks])))
    data = {"matches": matches, "clips": clips, "phases": []}
    return render("similar.html", data, query=found.describe(found.query), searched=len(found.season.moments))


def save_similar(found: Similar, out: str | Path, overwrite: bool) -> None:
    with results(out, "similar", overwrite) as folder:
        write_csv(found.table, folder / "similar.csv")
        (folder / "similar.html").write_text(similar_page(found), encoding="utf-8")
