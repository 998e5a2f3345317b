# SoccerAI's DiffPool: 22 players to 6 groups to 2.
extends: soccerai
graph: {backbone: diffpool, layers: 2, width: 64}
