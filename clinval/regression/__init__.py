"""Fast solvers for linear, logistic and Cox regression on patients that come with counts."""
