"""File I/O: JSON and YAML readers and writers, atomic writes, and input size limits."""
