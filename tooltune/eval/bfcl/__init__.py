"""Evaluation on the single-turn categories of the Berkeley Function Calling Leaderboard (BFCL)."""
