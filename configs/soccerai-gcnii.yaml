# SoccerAI's GCNII.
extends: soccerai
graph: {backbone: gcnii, layers: 9, width: 256, alpha: 0.5, theta: 1}
