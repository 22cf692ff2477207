"""Builds a model from patients: a learner inside steps. The final model and every refit come from here."""
