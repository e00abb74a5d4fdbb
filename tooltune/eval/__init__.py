"""Evaluation of the base and the tuned model on the same cases. Start at `evaluate.py`."""
