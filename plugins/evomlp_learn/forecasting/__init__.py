"""Forecasts a series from its past and from other columns. Start with `forecast`."""
