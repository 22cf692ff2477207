{% include "replicate/learners/spline.R" %}
# With two knots that spline is a line. These are its coefficients as survreg gives them.
reported <- function(b) c(-b[1] / b[2], -log(b[2]), -b[-gammas] / b[2])
towards_risk <- function(b) b / b[2]
given <- function(k) -round(predictor(stored), 9)
