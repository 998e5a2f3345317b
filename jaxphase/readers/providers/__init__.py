"""One file a provider. Each has `read_frames(source)`, and may have `read_events(source, match)`."""
