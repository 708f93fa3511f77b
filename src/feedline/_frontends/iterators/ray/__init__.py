"""A pipeline in a job of Ray Data."""
