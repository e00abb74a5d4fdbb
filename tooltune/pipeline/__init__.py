"""Orchestration of the stages: data generation, training, mining and evaluation."""
