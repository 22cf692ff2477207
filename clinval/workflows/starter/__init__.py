"""Proposes a first config from a data file: its outcome, and the columns that would run as predictors."""
