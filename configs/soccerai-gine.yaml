# SoccerAI's GINE, with every layer's readout joined.
extends: soccerai
graph: {backbone: gine, layers: 5, width: 64, join_layers: true}
