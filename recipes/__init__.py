"""The shipped recipes and example tools, installed as `tooltune.recipes`."""
