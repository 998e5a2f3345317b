# SoccerAI's GPS: GINE beside attention among all players.
extends: soccerai
graph: {backbone: gps, layers: 2, width: 64, heads: 4}
