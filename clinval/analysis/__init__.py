"""From a config to findings. Nothing here writes a file."""
