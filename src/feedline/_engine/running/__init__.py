"""Runs a plan, one iteration after another, ahead of the consumer."""
