"""Simulated data whose futures are known."""
