"""Synthetic data from a teacher model: phrasebook generation, paraphrasing and validation."""
