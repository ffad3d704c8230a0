"""Metrics, baselines and tables of results."""
