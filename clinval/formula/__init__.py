"""From an R formula to a design that is learned once and replayed. Nothing here evaluates code."""
