"""Users' and providers' files to a `Match` and its labels."""
