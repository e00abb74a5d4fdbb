# accelerate launch --config_file train/fsdp.yaml train/sft.py --config gemma3-27b-fsdp \
#   --tools FILE --out runs/gemma3-27b-fsdp
# Estimated memory, not measured: 24 GB on each of four GPUs with gradient checkpointing, 118 without.
# Then score it in one process: tooltune run runs/gemma3-27b-fsdp/recipe.yaml
# Gemma 3 is gated: accept its licence on the Hub, then run `hf auth login`.
# This recipe has run only on a tiny random model of its class, on a CPU.
tools: examples/home/tools.json
model_name_or_path: google/gemma-3-27b-it
rows: 12000
lora_r: 16
lora_alpha: 32
learning_rate: 1e-4
per_device_train_batch_size: 16
