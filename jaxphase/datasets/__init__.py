"""Prepared data sets: writing them as TFDS records, reading them, and packing them into rows."""
