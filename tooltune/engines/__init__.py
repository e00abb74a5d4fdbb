"""Inference engines (embedded and vLLM), the OpenAI API client and server supervision."""
