"""Runs, their presets and their data."""
