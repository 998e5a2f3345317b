"""`Match`, and making one trustworthy: geometry, clock, direction, player slots, possession and events."""
