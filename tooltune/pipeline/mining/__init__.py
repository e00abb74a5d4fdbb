"""Hard example mining: find the tuned model's errors and train on them. Start at `rounds.py`."""
