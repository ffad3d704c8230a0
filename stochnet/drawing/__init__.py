"""Forecasts, results and logs as pictures and video."""
