"""LoRA training with TRL: supervised fine-tuning (`sft`) and preference optimization (`dpo`)."""
