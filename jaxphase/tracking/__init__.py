"""Files to `Match`: providers, direction, possession, player slots, events and labels."""
