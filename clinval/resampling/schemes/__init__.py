"""Each scheme gives the patients that a model is built on, and combines what its refits score."""
