# SoccerAI's GATv2.
extends: soccerai-gat
graph: {backbone: gatv2}
