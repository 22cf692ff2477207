"""Checks on someone's work: a locked protocol, a manuscript's figures, a second program in R, a stored run."""
