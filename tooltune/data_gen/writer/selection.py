"""Automatic selection of the writer model (`writer: auto`), by hardware, language and access."""

from tooltune.errors import InputError
from tooltune.model.hardware import get_default_device, get_total_memory
from tooltune.model.hub import fetch_model_files
from tooltune.model.int8_linear import has_int8_kernels
from tooltune.terminal import log_info

_MODEL_BY_LANGUAGE = {"en": "HuggingFaceTB/SmolLM3-3B", "ko": "Qwen/Qwen3-4B-Instruct-2507"}
# The weights take up to 8 GB in bf16, and half of that in int8.
_MIN_MEMORY_GIGABYTES = 11


def select_writer_model(language: str) -> str | None:
    """Return the writer for `language`, or log why there is none and return None."""
    name, device = _MODEL_BY_LANGUAGE[language], get_default_device()
    if device.type == "cpu" and not has_int8_kernels(device):
        reason = "it would be too slow on a CPU without AVX2"
    elif get_total_memory(device) < _MIN_MEMORY_GIGABYTES * 1e9:
        reason = f"it needs {_MIN_MEMORY_GIGABYTES} GB of memory"
    else:
        try:
            fetch_model_files(name, weights=True)
        except InputError as error:
            reason = str(error)
        else:
            return name
    log_info(f"Wording requests from the schemas alone, without the writer {name}: {reason}")
    return None


def select_writer_dtype() -> str:
    """Return the engine's dtype: int8 on an x86 CPU, where it is several times as fast."""
    return "int8" if has_int8_kernels(get_default_device()) else "auto"
