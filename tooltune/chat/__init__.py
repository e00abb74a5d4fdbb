"""The `tooltune chat` web page: the agent loop, a base model comparison, and corrections."""
