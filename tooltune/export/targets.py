"""The export targets (merged, GGUF, Ollama): how each is written, checked and loaded.

A target's constructor raises `InputError` for a model that it cannot export, before any weights
are loaded.
"""

import shlex
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from tooltune.engines.openai_client import OpenAIClient
from tooltune.errors import InputError
from tooltune.export.backends import create_server_backend, create_transformers_backend
from tooltune.export.chat_templates import build_llama_cpp_template
from tooltune.export.merging import (
    load_unquantized_config,
    merge_adapter,
    save_merged_model,
    select_merge_dtype,
)
from tooltune.export.ollama import GGUF_FILE, MODELFILE, build_modelfile, compute_context_length
from tooltune.export.parity import ParityReport, ParitySample, check_parity
from tooltune.export.preflight import (
    LLAMA_SERVER,
    OLLAMA,
    UNPARSED_FORMATS,
    ExportFormat,
    describe_parser_limit,
    needs_open_schemas,
)
from tooltune.export.prompt_parts import PromptParts
from tooltune.export.servers import MODEL_NAME, run_llama_server, run_ollama_server
from tooltune.export.support import (
    OLLAMA_TEMPLATE_LIMIT,
    describe_gguf_limit,
    find_built_in_equivalent,
)
from tooltune.model.loading import get_auto_class
from tooltune.runs.portable import write_portable_files
from tooltune.runs.trained import TrainedRun
from tooltune.storage.atomic import write_text
from tooltune.tools.tool import Tool

_OPEN_SCHEMA_NOTICE = (
    "Send the tools from the export's tools.json, which omits their parameters, because llama.cpp "
    "would force the arguments into schema order"
)


class MergedTarget:
    """Exports `run` as safetensors weights with the adapter merged, for transformers and vLLM."""

    library_name = "transformers"
    parser_limit = None
    serialize_tool = staticmethod(Tool.to_openai)

    def __init__(self, run: TrainedRun) -> None:
        self._run = run
        config = load_unquantized_config(run)
        self._dtype, self._auto_class = select_merge_dtype(run, config), get_auto_class(config)

    def write_model(self, directory: Path) -> None:
        """Merge the adapter, and write it as a portable model to `directory`."""
        save_merged_model(merge_adapter(self._run, self._dtype), self._run, directory)
        run = self._run
        write_portable_files(run.recipe, run.tools, directory, run.calibration, merged=True)

    def check_parity(self, directory: Path, samples: Sequence[ParitySample]) -> ParityReport:
        """Return the result of running `samples` on the export in `directory`."""
        backend = create_transformers_backend(directory, self._run)
        return check_parity(samples, backend, "transformers", self._run.call_format)

    def format_usage(self, directory: Path) -> str:
        """Return the Python expression that loads the export in `directory`."""
        return f"transformers.{self._auto_class.__name__}.from_pretrained({str(directory)!r})"


class GgufTarget:
    """Exports `run` as one GGUF file with a tokenizer and a chat template, for llama.cpp."""

    library_name = "gguf"
    executable = LLAMA_SERVER

    def __init__(self, run: TrainedRun) -> None:
        # The `gguf` package is an optional dependency.
        from tooltune.export.gguf_architectures import CONVERTERS

        config = load_unquantized_config(run)
        if limit := describe_gguf_limit(config):
            raise InputError(limit)
        merge_dtype = select_merge_dtype(run, config)
        self._run = run
        template = build_llama_cpp_template(PromptParts.from_run(run))
        model_name = f"{Path(run.recipe.model_name_or_path).name}, tuned to call tools"
        converter_class = CONVERTERS[config.get_text_config().model_type]
        self._converter = converter_class(config, run.renderer, template, model_name)
        self._dtype = self._converter.select_dtype(merge_dtype)
        max_length = config.get_text_config().max_position_embeddings
        self._context_length = compute_context_length(run, max_length)
        self.parser_limit = describe_parser_limit(run.recipe.format)
        self._has_open_schemas = self.executable == LLAMA_SERVER and needs_open_schemas(run.recipe)
        if self._has_open_schemas:
            self.parser_limit = ". ".join(filter(None, (self.parser_limit, _OPEN_SCHEMA_NOTICE)))

    def serialize_tool(self, tool: Tool) -> dict[str, Any]:
        """Return `tool` as a request to the export must have it."""
        is_open = self._has_open_schemas and tool in self._run.tools
        return (replace(tool, parameters={"type": "object"}) if is_open else tool).to_openai()

    def write_model(self, directory: Path) -> None:
        """Merge the adapter, and write the GGUF file to `directory`. It can be called once."""
        self._converter.write_file(merge_adapter(self._run, self._dtype), directory / GGUF_FILE)
        # The converter references the weights, whose memory the parity check needs.
        del self._converter

    def check_parity(self, directory: Path, samples: Sequence[ParitySample]) -> ParityReport:
        """Return the result of running `samples` on a server for the export in `directory`."""
        format = self._run.recipe.format
        with self.run_server(directory) as client:
            text_format = format if format in UNPARSED_FORMATS else None
            backend = create_server_backend(client, text_format, self.serialize_tool)
            return check_parity(samples, backend, self.executable, self._run.call_format)

    def format_usage(self, directory: Path) -> str:
        """Return the shell command that serves the export in `directory`."""
        return shlex.join(self._build_command(directory))

    def run_server(self, directory: Path) -> AbstractContextManager[OpenAIClient]:
        """Return a context that serves the export in `directory` and yields a client."""
        return run_llama_server(self._build_command(directory))

    def _build_command(self, directory: Path) -> list[str]:
        command = [self.executable, "--model", str(directory / GGUF_FILE)]
        command += ["--ctx-size", str(self._context_length), "--jinja"]
        if self._run.recipe.format in UNPARSED_FORMATS:
            # Otherwise a call that the server cannot parse is an HTTP error.
            command.append("--skip-chat-parsing")
        return command


class OllamaTarget(GgufTarget):
    """Exports `run` as a GGUF file and a Modelfile, for Ollama."""

    executable = OLLAMA

    def __init__(self, run: TrainedRun) -> None:
        super().__init__(run)
        if not (equivalent := find_built_in_equivalent(run.recipe, run.renderer)):
            raise InputError(OLLAMA_TEMPLATE_LIMIT)
        renderer, generation_suffix = equivalent
        self._parts = PromptParts.from_run(replace(run, renderer=renderer), generation_suffix)

    def write_model(self, directory: Path) -> None:
        """Write the GGUF file and the Modelfile to `directory`."""
        super().write_model(directory)
        modelfile = build_modelfile(self._run, self._parts, self._context_length)
        write_text(directory / MODELFILE, modelfile)

    def format_usage(self, directory: Path) -> str:
        """Return the shell command that imports the export in `directory` into Ollama."""
        modelfile = shlex.quote(str(directory / MODELFILE))
        return f"{self.executable} create {MODEL_NAME} --file {modelfile}"

    def run_server(self, directory: Path) -> AbstractContextManager[OpenAIClient]:
        """Return a context that serves the export in `directory` and yields a client."""
        return run_ollama_server(directory)


TARGETS: dict[ExportFormat, Callable[[TrainedRun], MergedTarget | GgufTarget]] = {
    "merged": MergedTarget,
    "gguf": GgufTarget,
    "ollama": OllamaTarget,
}
