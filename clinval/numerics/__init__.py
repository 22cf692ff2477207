"""Solvers, risk sets, splines and random streams, on patients that come with counts."""
