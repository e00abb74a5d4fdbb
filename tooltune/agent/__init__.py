"""A tool-calling agent loop for any OpenAI-compatible server."""
