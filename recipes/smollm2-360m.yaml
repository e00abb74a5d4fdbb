# tooltune run smollm2-360m --tools FILE --out runs/smollm2-360m
# No account and no GPU: an estimated 70 minutes on two cores, in 8 GB of memory.
# The writer model adds a 6 GB download and needs 11 GB; with less memory it is skipped.
# It trains the quickstart's model for longer.
tools: examples/home/tools.json
model_name_or_path: HuggingFaceTB/SmolLM2-360M-Instruct
model_revision: a10cc1512eabd3dde888204e902eca88bddb4951
tool_listing: names
int8_training: true
rows: 6000
base_replies: 0.06
per_device_train_batch_size: 16
learning_rate: 7e-4
lora_alpha: 128
adam_beta1: 0.8
adam_beta2: 0.95
save_steps: 0.25
full_eval: false
