{% include "replicate/targets/binary.R" %}
