{% include "replicate/steps/elastic_net.R" %}
