"""Measures of performance, as pure functions of arrays. A count says how often a patient is in the sample."""
