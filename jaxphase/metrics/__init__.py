"""Frame F1, IoT-D, segment metrics and ranking metrics."""
