"""The unlike learners among which `train` chooses."""
