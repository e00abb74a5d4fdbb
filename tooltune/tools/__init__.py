"""Tool definitions: loading tools files into `Tool`, and validating and matching tool calls.

`dialects` reads each provider's tool definition format, and `schema` handles JSON Schema.
"""
