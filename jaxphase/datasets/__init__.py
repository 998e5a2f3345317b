"""Prepared data sets: writing them with TFDS, packing them into rows and loading them with Grain."""
