"""From scores per step to segments."""
