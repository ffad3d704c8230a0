"""Formats of tracks that are no plain table. `formats.py` says what a reader has, and finds those here."""
