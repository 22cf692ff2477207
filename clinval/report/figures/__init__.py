"""The figures. Each panel is a function that draws stored summaries on one pair of axes."""
