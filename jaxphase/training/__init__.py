"""Configs, losses, the one training loop, run folders, evaluation and cross-validation."""
