# SoccerAI's GINE, wrapped as GNN+.
extends: soccerai-gine
graph: {plus: true}
