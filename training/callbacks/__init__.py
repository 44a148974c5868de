"""What a run does between its updates."""
