# The paper's baseline without the graph. Unlike the published one, it keeps the previous-possession features.
extends: tgan-paper
paper: {graph: false}
