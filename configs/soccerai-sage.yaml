# SoccerAI's GraphSAGE, with max aggregation.
extends: soccerai
graph: {backbone: sage, layers: 2, width: 256}
