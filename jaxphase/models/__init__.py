"""Layers: neighbourhoods, graph layers, pooling and temporal layers.

Every model is written for one packed row and vmapped. In the built-in layers, channels come first and steps last: nodes
are `[channels, 22, steps]`. An 11 × 11 graph is too small for any vector unit, but the same pair in 128 consecutive
steps fills one exactly, on a CPU as on a TPU.
"""
