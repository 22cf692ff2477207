"""Each section turns part of the record into blocks. Their words are in templates/prose."""
