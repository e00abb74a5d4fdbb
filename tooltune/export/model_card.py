"""The Hugging Face model card (`README.md`) of an export."""

from pathlib import Path

from huggingface_hub import ModelCardData

from tooltune.export.ollama import LICENSE_NOTICE
from tooltune.runs.trained import TrainedRun


def build_model_card(run: TrainedRun, library_name: str, usage: str, parity_summary: str) -> str:
    """Return the model card's Markdown.

    Args:
        run: The exported run.
        library_name: The value of the Hub's `library_name` metadata.
        usage: The command or expression that loads the export.
        parity_summary: The result of the parity check.
    """
    base_path = Path(run.recipe.model_name_or_path)
    # The Hub rejects a card whose `base_model` is a local path.
    hub_id = None if base_path.is_dir() else run.recipe.model_name_or_path
    metadata = ModelCardData(
        base_model=hub_id,
        library_name=library_name,
        pipeline_tag="text-generation",
        tags=["function-calling", "tooltune"],
    )
    source = f"[{hub_id}](https://huggingface.co/{hub_id})" if hub_id else base_path.name
    return f"""---
{metadata.to_yaml()}
---

# {hub_id or base_path.name}, tuned to call tools

{source} with a LoRA adapter merged in. It calls these tools, in the `{run.recipe.format}` format:
{", ".join(f"`{tool.name}`" for tool in run.tools)}.

{LICENSE_NOTICE}
Read them before you share it.

## Use

```
{usage}
```

Send the tools of `tools.json` with each request. The model can be wrong, so check a call against
its schema before acting on it.

## Check

{parity_summary}

## Training

{_read_training_table(run)}
"""


def _read_training_table(run: TrainedRun) -> str:
    adapter_card = run.directory.adapter / "README.md"
    lines = adapter_card.read_text(encoding="utf-8").splitlines() if adapter_card.exists() else []
    return "\n".join(line for line in lines if line.startswith(("|", "Made with")))
