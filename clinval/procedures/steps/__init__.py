"""What a procedure does around its learner: impute, select, penalise, shrink, round to points."""
