{% include "replicate/targets/binary.R" %}
is_case <- function(k) d$.y >= targets[k]
