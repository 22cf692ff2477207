"""A document as HTML, PDF, Word and separate files."""
