"""JSON Schema support: traversal, normalization to 2020-12, load-time checks and timeouts."""
