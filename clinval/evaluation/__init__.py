"""What the final models and their refits show: performance, stability, comparisons and diagnostics."""
