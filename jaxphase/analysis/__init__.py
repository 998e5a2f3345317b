"""Annotations, team profiles, attention and explanations."""
