"""An append-only cache of model outputs, from which an interrupted evaluation resumes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from tooltune.engines.chat_types import ChatOutput
from tooltune.engines.vllm.gpus import list_visible_gpus
from tooltune.model.hub import fetch_model_files
from tooltune.runs.manifest import compute_digest
from tooltune.runs.run_directory import WEIGHTS_FILE
from tooltune.runs.trained import EngineName, TrainedRun
from tooltune.storage.atomic import OWNER_ONLY_MODE

PREDICTION_CACHE_FILE = "unfinished.jsonl"

IndexedOutputs = Iterable[tuple[int, ChatOutput]]
"""Outputs in order of completion, each with the index of its request."""

_LINE_ADAPTER = TypeAdapter(tuple[str, ChatOutput])


class PredictionCache:
    """Outputs keyed by a hash of everything that affects them, so stale entries never match.

    Args:
        file: The JSON Lines file to load and append to. Without one, the cache is in memory only.
    """

    def __init__(self, file: Path | None = None) -> None:
        self._file = file
        self._outputs: dict[str, ChatOutput] = {}
        for line in file.read_bytes().splitlines() if file and file.exists() else ():
            # A killed process may have left a truncated line.
            with suppress(ValidationError):
                self._outputs.update([_LINE_ADAPTER.validate_json(line)])

    def __len__(self) -> int:
        return len(self._outputs)

    def get_or_generate(
        self,
        model_key: object,
        request_keys: Sequence[object],
        generate: Callable[[list[int]], IndexedOutputs],
    ) -> Iterator[tuple[int, ChatOutput]]:
        """Yield the cached outputs, then generate, store and yield the others.

        Args:
            model_key: A value whose repr identifies the model and its settings.
            request_keys: For each request, a value whose repr identifies it.
            generate: Takes the indices of the cache misses, and yields each output with its
                position in that list.

        Yields:
            An index into `request_keys`, and the output for that request.
        """
        keys = [compute_digest(ascii((model_key, request_key))) for request_key in request_keys]
        missing_indices = [index for index, key in enumerate(keys) if key not in self._outputs]
        for index, key in enumerate(keys):
            if key in self._outputs:
                yield index, self._outputs[key]
        for position, output in generate(missing_indices) if missing_indices else ():
            index = missing_indices[position]
            self._outputs[keys[index]] = output
            if self._file:
                self._file.touch(OWNER_ONLY_MODE)
                # The leading newline terminates a truncated last line.
                with self._file.open("ab") as stream:
                    stream.write(b"\n" + _LINE_ADAPTER.dump_json((keys[index], output)))
            yield index, output

    def delete_file(self) -> None:
        """Delete the cache file, if there is one."""
        if self._file:
            self._file.unlink(missing_ok=True)


def compute_model_fingerprint(run: TrainedRun, engine: EngineName) -> str:
    """Return a hash of the model and calibration of `run`, `engine`, the GPUs and the version."""
    recipe = run.recipe
    base = fetch_model_files(recipe.model_name_or_path, recipe.model_revision)
    # A local model has no revision, and its weights are too large to hash.
    base_version = base.revision or [
        (file.name, file.stat().st_size, file.stat().st_mtime_ns)
        for file in sorted(base.directory.iterdir())
    ]
    adapter_files = (WEIGHTS_FILE, "adapter_config.json", "tokenizer.json")
    adapter_digests = [compute_digest(run.directory.adapter / name) for name in adapter_files]
    gpu_memory = [gpu.total_bytes for gpu in list_visible_gpus()]
    settings = (recipe.dtype, recipe.load_in_4bit, engine, gpu_memory, version("tooltune"))
    return compute_digest(
        ascii((recipe.model_name_or_path, base_version, adapter_digests, settings, run.calibration))
    )
