{% include "replicate/learners/transformed_linear.R" %}
