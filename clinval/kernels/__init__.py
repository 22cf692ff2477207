"""Compiled building blocks that several parts of clinval share."""
