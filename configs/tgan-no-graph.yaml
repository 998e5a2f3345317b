# The default model without message passing: players are embedded one by one, then pooled.
extends: tgan
graph: {backbone: none}
