"""The embedded engine: in-process inference for a base model and its LoRA adapter.

- `engine`: `EmbeddedEngine`, the entry point, and the thread that runs the model.
- `scheduler`: continuous batching, chunked prefill, preemption and draft verification.
- `prefix_cache`: prefix caching, which assigns a KV cache slot to each token.
- `kv_cache`: the key and value tensors, and attention over them.
- `loader`: selects one of three forward passes, each checked by `equivalence`.
- `fused_model_runner`, `fused_linear`: the fastest, built from a `decoder_spec`
  (which `decoder_inspection` derives) and `decoder_weights`.
- `packed_model_runner`: a `transformers_model` with the engine's attention.
- `stock_model_runner`, `stock_scheduler`: an unmodified `transformers_model`, without batching.
- `sampler`: greedy and top-p sampling, and grammar-constrained decoding.
- `teacher_forcing`: losses and top-k tokens of given completions.
- `speculative`: draft tokens for speculative decoding.
"""
