"""Whether a few corrections are followed, and how much of another match they change."""

import json
from pathlib import Path

import numpy as np

import jaxphase
from jaxphase.markdown import table
from jaxphase.outputs import write_text
from jaxphase.runs.folder import FINE_TUNING
from jaxphase.tracking.match import Match

CORRECTIONS, SHORTEST_SECONDS = 8, 2.0
TRIALS = (("tgan", ("Progression", "Counter Attack")), ("tgan", None), ("skillcorner", None))
"""A shipped model, and which phase is corrected to which, if they are not drawn at random."""


def report(corrected: Match, other: Match, out: Path) -> str:
    rows = []
    for number, (model, swap) in enumerate(TRIALS):
        annotation, rng, folder = jaxphase.annotate(corrected, model), np.random.default_rng(0), out / str(number)
        phases = annotation.phases.query(f"end_s - start_s >= {SHORTEST_SECONDS}")
        chosen = (phases[phases["phase"] == swap[0]] if swap else phases).sample(CORRECTIONS, random_state=0)
        names = annotation.taxonomy.names
        labels = [swap[1] if swap else rng.choice([name for name in names if name != own]) for own in chosen["phase"]]
        write_text(folder / "labels.csv", chosen[["start_frame", "end_frame"]].assign(phase=labels).to_csv(index=False))
        data = jaxphase.prepare(corrected, folder / "data", labels=folder / "labels.csv", taxonomy=annotation.taxonomy)
        run = jaxphase.train("fine-tune", data, folder / "run")
        before, after = (jaxphase.annotate(other, own).labelled.phase for own in (model, run))
        followed = json.loads((folder / "run" / FINE_TUNING).read_bytes())["followed"]
        rows.append([model, " to ".join(swap or ("Any", "a random phase")), followed, (before != after).mean()])
    return table(["Model", "Corrections", "Followed", f"Frames of match {other.id} that change"], rows)
