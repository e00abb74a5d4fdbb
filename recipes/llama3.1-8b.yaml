# tooltune run llama3.1-8b --tools FILE --out runs/llama3.1-8b
# Estimated memory, not measured: 21 GB on one GPU with gradient checkpointing, 56 GB without.
# Llama 3.1 is gated: accept its licence on the Hub, then run `hf auth login`.
# This recipe has run only on a tiny random model of its class, on a CPU.
tools: examples/home/tools.json
model_name_or_path: meta-llama/Llama-3.1-8B-Instruct
format: llama3
rows: 12000
lora_r: 16
lora_alpha: 32
learning_rate: 2e-4
per_device_train_batch_size: 32
