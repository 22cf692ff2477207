"""From a stored record to sections of neutral blocks, and from those to HTML, PDF, Word and separate files."""
