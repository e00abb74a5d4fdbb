"""Speculative decoding without a draft model: n-gram statistics, prompt lookup and the grammar."""
