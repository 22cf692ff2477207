"""Resampling: the one bootstrap loop, stability, optimism, and the assessment of fixed predictions."""
