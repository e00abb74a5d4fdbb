# tooltune run web-search --out runs/web-search
# For serve/web_search.py. Estimated memory, not measured: 5 GB on one GPU.
# Gemma 3 is gated: accept its licence on the Hub, then run `hf auth login`.
# This recipe's rows have been generated, but it has not been trained on its model.
tools: examples/web-search/tools.json
phrasebook: examples/web-search/phrasebook.yaml
model_name_or_path: google/gemma-3-1b-it
rows: 4000
# When not to search is half of the task.
mix: {tool_result: 0.2, near_miss: 0.15}
base_replies: 0.12
learning_rate: 3e-4
per_device_train_batch_size: 32
