"""The training loop, checkpoints, fine-tuning and cross-validation."""
