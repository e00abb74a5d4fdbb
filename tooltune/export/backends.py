"""Inference backends for the parity check, which query an export as an application would."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from transformers import AutoTokenizer

from tooltune.engines.openai_client import OpenAIClient, RequestError
from tooltune.errors import StageError
from tooltune.export.parity import Backend, BackendOutput, ParitySample
from tooltune.export.servers import MODEL_NAME
from tooltune.formats.call_format import CallFormat
from tooltune.formats.messages import parse_openai_message
from tooltune.formats.parser import parse
from tooltune.model.hardware import get_default_device, resolve_dtype
from tooltune.model.loading import load_base_model
from tooltune.runs.trained import TrainedRun
from tooltune.tools.tool import Tool


def create_server_backend(
    client: OpenAIClient,
    text_format: str | None = None,
    serialize_tool: Callable[[Tool], dict[str, Any]] = Tool.to_openai,
) -> Backend:
    """Return a backend that sends chat completions with no sampling options.

    The backend raises `StageError` if a request fails for any reason but an unparsable reply.

    Args:
        client: A client for llama.cpp or Ollama.
        text_format: The call format in which to parse the reply's text, if the server cannot.
        serialize_tool: Returns a tool as the request has it.
    """

    def generate_output(sample: ParitySample) -> BackendOutput | None:
        body = {
            "model": MODEL_NAME,
            "messages": [message.to_openai() for message in sample.chat_input.messages],
            "tools": list(map(serialize_tool, sample.chat_input.tools)),
            "max_tokens": sample.max_tokens,
        }
        try:
            completion = client.post_json("/chat/completions", body)
            message = parse_openai_message(completion["choices"][0]["message"])
        except ValidationError:
            # The arguments of a call are not JSON.
            return None
        except RequestError as error:
            # llama.cpp returns HTTP 500 for a reply that it cannot parse.
            if (error.status_code or 0) >= 500:
                return None
            raise StageError(f"a sample request to the export failed: {error.reason}") from None
        prompt_tokens = (completion.get("usage") or {}).get("prompt_tokens", 0)
        if text_format:
            return _parse_text(message.content or "", text_format, sample, prompt_tokens)
        return BackendOutput(message.content or "", message.calls, prompt_tokens)

    return generate_output


def create_transformers_backend(directory: Path, run: TrainedRun) -> Backend:
    """Return a backend that runs `generate` in stock transformers.

    Args:
        directory: The merged export: the source of the weights, tokenizer, chat template and
            stop tokens.
        run: The source of the dtype and the call format.
    """
    device = get_default_device()
    device_map = "auto" if device.type == "cuda" else device
    model = load_base_model(
        str(directory), None, resolve_dtype(run.recipe.dtype, device), device_map
    )
    tokenizer = AutoTokenizer.from_pretrained(directory)

    def generate_output(sample: ParitySample) -> BackendOutput:
        chat_input = sample.chat_input
        inputs = tokenizer.apply_chat_template(
            [message.to_openai(serialize_arguments=False) for message in chat_input.messages],
            tools=[tool.to_openai() for tool in chat_input.tools] or None,
            add_generation_prompt=True,
            return_tensors="pt",
        ).to(model.device)
        prompt_length = inputs["input_ids"].shape[1]
        output_ids = model.generate(**inputs, max_new_tokens=sample.max_tokens)
        tokens = output_ids[0, prompt_length:].tolist()
        has_stop_token = tokens[-1] in model.generation_config.eos_token_id
        text = tokenizer.decode(tokens[:-1] if has_stop_token else tokens)
        return _parse_text(text, run.call_format, sample, prompt_length)

    return generate_output


def _parse_text(
    text: str, format: str | CallFormat, sample: ParitySample, prompt_tokens: int
) -> BackendOutput:
    reply = parse(text, format=format, tools=sample.chat_input.tools)
    return BackendOutput("" if reply.calls else text, reply.calls, prompt_tokens)
