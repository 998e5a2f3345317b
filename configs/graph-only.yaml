# The paper's baseline without the Transformer: each step is classified alone.
extends: tgan-paper
paper: {transformer: false}
