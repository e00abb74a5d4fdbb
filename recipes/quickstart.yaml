# tooltune run quickstart --out runs/quickstart
# No account and no GPU: about 25 minutes on two cores, in about 6 GB of memory.
# Where more is free, it skips gradient checkpointing and takes up to 10 GB.
# Add --tools FILE to train on your own tools.
tools: examples/home/tools.json
# In the same time, this model on fewer rows is more accurate than SmolLM2-135M on more.
model_name_or_path: HuggingFaceTB/SmolLM2-360M-Instruct
model_revision: a10cc1512eabd3dde888204e902eca88bddb4951
# The shortest prompt, which leaves the most time for rows. The grammar enforces the schemas.
tool_listing: compact
# On two cores the writer would take a quarter of the time, for no clear gain.
writer: none
int8_training: true
rows: 1800
# Distillation from the base model limits forgetting, which is fast at this learning rate.
base_replies: 0.07
# With so few rows, small batches give enough steps.
per_device_train_batch_size: 10
learning_rate: 8e-4
lora_alpha: 128
adam_beta1: 0.8
adam_beta2: 0.95
# Each checkpoint is validated, so their number does not grow with --rows.
save_steps: 0.5
full_eval: false
