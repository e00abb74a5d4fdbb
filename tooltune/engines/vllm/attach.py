"""Attaching to an external vLLM server (`--vllm-url`) by loading a LoRA adapter at runtime."""

from collections.abc import Sequence
from pathlib import Path

from tooltune.engines.endpoint import parse_endpoint
from tooltune.engines.openai_client import ModelCard, RequestError
from tooltune.engines.vllm.client import VLLM_OPTION_NAMES, VllmClient, VllmEngine
from tooltune.errors import InputError


def attach_adapter(
    url: str, base_model: str, adapter_directory: Path, adapter_name: str, stop_ids: Sequence[int]
) -> VllmEngine:
    """Load an adapter into a running vLLM server, and return an engine that uses it.

    The adapter is never unloaded, because another tooltune server may share it.

    Args:
        url: The server's URL. Its API key is read from `VLLM_API_KEY`.
        base_model: The Hub id or directory of the model that the adapter was trained on.
        adapter_directory: The adapter's path, which must be the same on the server's machine.
        adapter_name: Must change with the weights: a loaded adapter of this name is reused.
        stop_ids: The token ids that end a reply.

    Raises:
        InputError: The server is unreachable, is not vLLM, serves another base model, or failed
            to load the adapter.
    """
    client = VllmClient(parse_endpoint(url, VLLM_OPTION_NAMES))
    models = _list_models(client, url)
    served_base = next((model for model in models if model.max_model_len), None)
    if served_base is None:
        raise InputError(f"{url} is not a vLLM server: it lists no model with a max_model_len")
    root = served_base.root or served_base.id
    if not _is_same_model(root, base_model):
        raise InputError(
            f"{url} serves {root!r}, but the adapter was trained on {base_model!r}; "
            "start vLLM with that model"
        )
    if all(model.id != adapter_name for model in models):
        try:
            client.load_adapter(adapter_name, adapter_directory)
        except RequestError as error:
            # Another tooltune server may have loaded it concurrently.
            if all(model.id != adapter_name for model in _list_models(client, url)):
                raise InputError(
                    f"{url} did not load the adapter ({error.reason}). vLLM needs "
                    "VLLM_ALLOW_RUNTIME_LORA_UPDATING=1, --enable-lora, a --max-lora-rank of at "
                    f"least the adapter's rank, and read access to {adapter_directory}"
                ) from None
    return VllmEngine(client, served_base, adapter_name, stop_ids)


def _list_models(client: VllmClient, url: str) -> list[ModelCard]:
    try:
        return client.list_models()
    except RequestError as error:
        detail = error.reason if error.status_code == 404 else error
        raise InputError(f"cannot list the models of the vLLM server at {url}: {detail}") from None


def _is_same_model(root: str, base_model: str) -> bool:
    """Compare names only. vLLM reports no revision, so the startup replay checks the weights."""
    hub_cache_name = "models--" + base_model.replace("/", "--")
    has_same_name = Path(root).name.lower() == Path(base_model).name.lower()
    return has_same_name or hub_cache_name in Path(root).parts
