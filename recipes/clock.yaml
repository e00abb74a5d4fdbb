# tooltune run clock --out runs/clock
# For serve/clock.py. No account and no GPU. Estimated memory, not measured: 4 GB.
tools: examples/clock/tools.json
phrasebook: examples/clock/phrasebook.yaml
model_name_or_path: HuggingFaceTB/SmolLM2-135M-Instruct
model_revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
format: pythonic
tool_listing: names
rows: 2400
# The app must write an answer after each call, so it needs more such rows than the default gives.
mix: {tool_result: 0.2}
learning_rate: 1.5e-3
lora_alpha: 128
adam_beta1: 0.8
adam_beta2: 0.95
save_steps: 0.25
