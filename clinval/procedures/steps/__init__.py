"""What a procedure does around its learner. Each step has its words in templates/prose/steps."""
