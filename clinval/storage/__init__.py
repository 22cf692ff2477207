"""What a run stores, as frozen data that goes to JSON and back. docs/files.md describes the layout."""
