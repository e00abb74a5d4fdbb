# tooltune run kospi --out runs/kospi
# For serve/kospi.py. Estimated memory, not measured: 5 GB on one GPU.
# Gemma 3 is gated: accept its licence on the Hub, then run `hf auth login`.
# This recipe's rows have been generated, but it has not been trained on its model.
tools: examples/kospi/tools.json
phrasebook: examples/kospi/phrasebook.yaml
model_name_or_path: google/gemma-3-1b-it
rows: 6000
# People often ask about two companies at once, and every call is followed by an answer.
mix: {tool_result: 0.2, parallel: 0.06, near_miss: 0.06}
learning_rate: 3e-4
per_device_train_batch_size: 32
