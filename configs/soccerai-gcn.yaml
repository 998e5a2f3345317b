# SoccerAI's GCN, on weighted edges.
extends: soccerai
graph: {backbone: gcn, layers: 4, width: 256}
