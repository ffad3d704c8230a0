"""What every other folder builds on: clips, forecasts, settings, errors, noise and files."""
