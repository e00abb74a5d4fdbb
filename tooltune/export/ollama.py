"""The Ollama Modelfile: context length, greedy decoding parameters and the chat template."""

from tooltune.export.chat_templates import build_ollama_template
from tooltune.export.prompt_parts import PromptParts
from tooltune.formats.messages import Message
from tooltune.runs.trained import TrainedRun

MODELFILE = "Modelfile"
GGUF_FILE = "model.gguf"
LICENSE_NOTICE = (
    "This model is derived from a base model, whose licence and terms of use apply to it."
)
_CONVERSATION_TOKENS = 4096
_CONTEXT_LENGTH_MULTIPLE = 1024


def compute_context_length(run: TrainedRun, max_length: int) -> int:
    """Return a context length for all tools of `run` plus 4,096 tokens, up to `max_length`.

    Ollama's default is small, and it silently truncates a prompt that does not fit.
    """
    tool_prompt_length = len(run.renderer.prompt([Message("user", "")], run.tools))
    required_length = tool_prompt_length + _CONVERSATION_TOKENS
    padding = -required_length % _CONTEXT_LENGTH_MULTIPLE
    return min(max_length, required_length + padding)


def build_modelfile(run: TrainedRun, parts: PromptParts, context_length: int) -> str:
    """Return the text of a Modelfile for the GGUF file beside it.

    Args:
        run: The source of the stop tokens.
        parts: The run's prompt, from which the Go template is built.
        context_length: The value of `num_ctx`.
    """
    lines = [
        f"FROM ./{GGUF_FILE}",
        f"PARAMETER num_ctx {context_length}",
        "PARAMETER temperature 0",
        "# Ollama's OpenAI API overrides temperature with 1, but not top_k.",
        "PARAMETER top_k 1",
        "# A call repeats names from the prompt, which the default would penalise.",
        "PARAMETER repeat_penalty 1",
        *(f'PARAMETER stop "{token}"' for token in run.renderer.family.stop_tokens),
        f'LICENSE "{LICENSE_NOTICE}"',
        f'TEMPLATE """{build_ollama_template(parts)}"""',
    ]
    return "\n".join(lines) + "\n"
