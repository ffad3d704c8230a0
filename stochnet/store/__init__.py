"""Prepared data sets, their splits, and their frames."""
