"""Recipes, run directories, and the data files through which the stages communicate."""
