"""Systems, each with its own settings, networks, loss and decoding, and the two tasks that they serve."""
