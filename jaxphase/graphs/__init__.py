"""`Match` to padded 22-slot tensors."""
