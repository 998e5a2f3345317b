# SoccerAI's GCN, wrapped as GNN+.
extends: soccerai-gcn
graph: {plus: true}
