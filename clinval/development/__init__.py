"""Builds a model from patients: impute, select, penalise, shrink. The final model and every refit come from here."""
