"""From a config and its data to findings that may be shared."""
