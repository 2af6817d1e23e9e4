"""From a user's series to model inputs: its timeline, scale, seasons, smoothed states and lag features."""
