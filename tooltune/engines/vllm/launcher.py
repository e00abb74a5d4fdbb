"""Launching `vllm serve` for one LoRA adapter: support checks, arguments and process lifetime."""

import os
import secrets
import shutil
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tooltune.engines.endpoint import parse_endpoint
from tooltune.engines.openai_client import RequestError
from tooltune.engines.server_process import ServerProcess, ServerStartupError, run_server_process
from tooltune.engines.vllm.client import API_KEY_VARIABLE, VLLM_OPTION_NAMES, VllmClient, VllmEngine
from tooltune.engines.vllm.gpus import Gpu, can_fit_model, compute_memory_utilization, select_gpus
from tooltune.errors import InputError, StageError
from tooltune.model.vocabulary import copy_tokenizer, get_vocab_size, trim_tokenizer

BASE_MODEL_NAME = "base"
ADAPTER_NAME = "tuned"
LOOPBACK_HOST = "127.0.0.1"
# Without VLLM_HOST_IP, vLLM's workers rendezvous on the machine's network address.
PRIVATE_ENVIRONMENT = {"VLLM_NO_USAGE_STATS": "1", "VLLM_HOST_IP": LOOPBACK_HOST}
# vLLM's default keep-alive timeout equals the client's (5 s), so a reused connection could be
# closed while a request is sent.
_KEEP_ALIVE_ENVIRONMENT = {"VLLM_HTTP_TIMEOUT_KEEP_ALIVE": "120"}
# The only values that vLLM accepts for --max-lora-rank.
_SUPPORTED_RANKS = (1, 8, 16, 32, 64, 128, 256, 320, 512)


def find_vllm_executable() -> str | None:
    """Return the `vllm` of this environment or, as it often has its own, the one on the PATH."""
    return shutil.which("vllm", path=Path(sys.executable).parent) or shutil.which("vllm")


@dataclass(frozen=True)
class VllmLauncher:
    """The settings with which vLLM serves a run.

    Attributes:
        base_model: The base model's Hub id or directory. vLLM loads it unquantized.
        revision: The base model's Hub revision.
        dtype: The recipe's `dtype`.
        adapter_directory: The PEFT adapter, with its tokenizer.
        lora_rank: The adapter's rank.
        config: The base model's `config.json`.
        tokenizer_size: The number of tokens in the adapter's tokenizer.
        gpus: The visible GPUs.
    """

    base_model: str
    revision: str | None
    dtype: str
    adapter_directory: Path
    lora_rank: int
    config: dict[str, Any]
    tokenizer_size: int
    gpus: Sequence[Gpu]

    def get_unsupported_reason(self) -> str | None:
        """Return why vLLM would fail with this adapter on these GPUs, or None if it would not."""
        # vLLM never runs Gemma 3 in fp16, in which it overflows.
        needs_bf16 = self.dtype == "bfloat16" or self.config["model_type"].startswith("gemma3")
        gpus = self._select_gpus()
        if self.dtype == "float32":
            return "dtype is float32, and vLLM's LoRA kernels support only 16-bit types"
        if needs_bf16 and not all(gpu.has_bf16 for gpu in gpus):
            return "vLLM needs bf16 for this run, and the GPU does not support it"
        if self.lora_rank > _SUPPORTED_RANKS[-1]:
            return self._format_rank_error()
        if not can_fit_model(self.config, self.tokenizer_size, gpus):
            return "vLLM loads the base model in 16 bits, and too little GPU memory is free"
        return None

    def prepare_tokenizer(self, directory: Path) -> Path:
        """Return the adapter's directory, or `directory` with a trimmed copy of its tokenizer.

        vLLM fails every request with a grammar if the tokenizer has more tokens than the model has
        logits, as in Gemma 3 270m and 1b (`<image_soft_token>`). The adapter is not modified.
        """
        vocab_size = get_vocab_size(self.config)
        if vocab_size is None or self.tokenizer_size <= vocab_size:
            return self.adapter_directory
        copy_tokenizer(self.adapter_directory, directory)
        trim_tokenizer(directory, vocab_size)
        return directory

    def build_arguments(self, tokenizer: Path, name: str = ADAPTER_NAME) -> list[str]:
        """Return the arguments of `vllm`, except for the address to listen on.

        Args:
            tokenizer: The directory that `prepare_tokenizer` returned.
            name: The model name under which the adapter is served.

        Raises:
            InputError: The adapter's rank exceeds vLLM's limit.
        """
        max_rank = next((rank for rank in _SUPPORTED_RANKS if rank >= self.lora_rank), None)
        if max_rank is None:
            raise InputError(self._format_rank_error())
        gpus = self._select_gpus()
        options = {
            "--served-model-name": BASE_MODEL_NAME,
            "--revision": self.revision,
            "--dtype": self.dtype,
            "--tensor-parallel-size": len(gpus) or 1,
            "--gpu-memory-utilization": compute_memory_utilization(gpus),
            # By default vLLM fails to start unless the KV cache fits the model's full context.
            "--max-model-len": "auto",
            # Grammars end with the tokenizer's EOS, which is the end-of-turn token in this copy.
            "--tokenizer": tokenizer,
            "--lora-modules": f"{name}={self.adapter_directory}",
            "--max-lora-rank": max_rank,
            "--structured-outputs-config": '{"backend": "guidance"}',
            # The model's own sampling defaults would make replies differ from evaluation.
            "--generation-config": "vllm",
        }
        arguments = ["serve", self.base_model]
        for option, value in options.items():
            if value is not None:
                arguments += [option, str(value)]
        # --language-model-only skips the vision tower, and needs no image processor files.
        return [*arguments, "--enable-lora", "--enable-prefix-caching", "--language-model-only"]

    @contextmanager
    def run_server(
        self, stop_ids: Sequence[int], on_exit: Callable[[], object] = lambda: None
    ) -> Iterator[VllmEngine]:
        """Start vLLM, yield an engine once it is ready, and stop vLLM when the context exits.

        Args:
            stop_ids: The token ids that end a reply.
            on_exit: Called from another thread when vLLM exits, for any reason.

        Raises:
            InputError: vLLM is not installed, or the adapter's rank exceeds its limit.
            StageError: vLLM failed to start in time, or exited while the context was open.
        """
        executable = find_vllm_executable()
        if executable is None:
            raise InputError(
                "vLLM is not installed: run `python bootstrap.py install vllm`, "
                "or put `vllm` on the PATH"
            )
        # This overrides any key that the user's environment has for another server.
        api_key = secrets.token_urlsafe()
        environment = os.environ | _KEEP_ALIVE_ENVIRONMENT | PRIVATE_ENVIRONMENT
        environment[API_KEY_VARIABLE] = api_key
        # The API key does not guard every route (`/invocations`), so vLLM listens on a Unix socket
        # in a directory that only this user can open.
        with TemporaryDirectory(prefix="tooltune-") as directory:
            socket_path = Path(directory) / "vllm.sock"
            arguments = self.build_arguments(self.prepare_tokenizer(Path(directory) / "tokenizer"))
            command = [executable, *arguments, "--uds", str(socket_path)]
            with run_server_process("vLLM", command, environment, capture="none") as server:
                endpoint = parse_endpoint("http://localhost", VLLM_OPTION_NAMES, api_key)
                engine = _wait_for_engine(server, VllmClient(endpoint, socket_path), stop_ids)
                process = server.process
                threading.Thread(target=lambda: (process.wait(), on_exit()), daemon=True).start()
                yield engine
                if process.returncode is not None:
                    raise StageError(
                        f"vLLM exited with status {process.returncode}; its log is above"
                    )

    def _select_gpus(self) -> Sequence[Gpu]:
        return select_gpus(self.config, self.tokenizer_size, self.gpus)

    def _format_rank_error(self) -> str:
        return f"lora_r is {self.lora_rank}, and vLLM supports ranks up to {_SUPPORTED_RANKS[-1]}"


def _wait_for_engine(
    server: ServerProcess, client: VllmClient, stop_ids: Sequence[int]
) -> VllmEngine:
    try:
        models = {model.id: model for model in server.wait_until_ready(client.probe_models)}
    except ServerStartupError as error:
        raise StageError(
            f"{error}. The run is intact, and --engine embedded does not need vLLM"
        ) from None
    except RequestError as error:
        raise StageError(f"vLLM failed to list its models: {error.reason}") from None
    if ADAPTER_NAME not in models:
        raise StageError(f"vLLM started without the adapter {ADAPTER_NAME!r}; its log is above")
    return VllmEngine(client, models[BASE_MODEL_NAME], ADAPTER_NAME, stop_ids)
