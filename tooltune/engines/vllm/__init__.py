"""The vLLM engine: launching or attaching to a vLLM server, and generating through it."""
