# tooltune run gemma3-12b --tools FILE --out runs/gemma3-12b
# Estimated memory, not measured: 31 GB on one GPU with gradient checkpointing, 82 GB without.
# Gemma 3 is gated: accept its licence on the Hub, then run `hf auth login`.
# This recipe has run only on a tiny random model of its class, on a CPU.
tools: examples/home/tools.json
model_name_or_path: google/gemma-3-12b-it
rows: 12000
lora_r: 16
lora_alpha: 32
learning_rate: 2e-4
per_device_train_batch_size: 32
