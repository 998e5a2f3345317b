# SoccerAI's GAT.
extends: soccerai
graph: {backbone: gat, layers: 2, width: 64, heads: 8, edge_dropout: 0.1}
