"""The one loop that refits models, the schemes that feed it, and the workers that run it."""
