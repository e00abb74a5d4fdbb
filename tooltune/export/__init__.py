"""Export of a run as merged safetensors weights, a GGUF file or an Ollama model."""
