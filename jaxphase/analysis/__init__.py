"""Annotating, scoring and explaining with a trained model."""
