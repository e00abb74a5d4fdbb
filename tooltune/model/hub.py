"""Hugging Face Hub access: model downloads, access checks and the telemetry opt-out.

Every command imports this module at startup, so other imports are deferred to first use.
"""

import os
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from http import HTTPStatus
from pathlib import Path
from typing import Literal

from tooltune.errors import InputError

_CONFIG_AND_TOKENIZER_PATTERNS = [
    "config.json",
    "generation_config.json",
    "token*",
    "*tokens*.json",
    "*.jinja",
]
_WEIGHT_PATTERNS = ["model*.safetensors", "model.safetensors.index.json"]
_ACCESS_CHECK_TIMEOUT_SECONDS = 4
# TRL reports each trainer unless the first is set. The second counts each loaded dataset.
_TELEMETRY_SETTINGS = (
    ("huggingface_hub.constants", "HF_HUB_DISABLE_TELEMETRY", True),
    ("datasets.config", "HF_UPDATE_DOWNLOAD_COUNTS", False),
)

ModelAccess = Literal["downloaded", "available", "gated", "refused", "not found", "no answer"]


@dataclass(frozen=True)
class ModelFiles:
    """The location of a model's files.

    Attributes:
        directory: The local model directory, or the snapshot in the Hub cache.
        revision: The Hub commit hash, or None for a local directory.
    """

    directory: Path
    revision: str | None


def fetch_model_files(
    name: str,
    revision: str | None = None,
    *,
    weights: bool = False,
    extra_patterns: tuple[str, ...] = (),
) -> ModelFiles:
    """Locate a model's config and tokenizer, and download the files that are not cached.

    Args:
        name: A Hub model id or a local directory.
        revision: The Hub revision, or None for the default branch.
        weights: Whether to also download the safetensors weights.
        extra_patterns: Glob patterns of further files. Python files are never downloaded.

    Returns:
        The directory that contains the files, and the resolved revision.

    Raises:
        InputError: If the model or revision does not exist, is gated, or cannot be downloaded.
    """
    # Every use of a model calls this function first, whether from the CLI or from Python.
    disable_telemetry()
    if Path(name).is_dir():
        return ModelFiles(Path(name), None)
    return _download_snapshot(name, revision, weights, extra_patterns)


def check_model_access(name: str, revision: str | None) -> ModelAccess:
    """Return the access status of Hub model `name` at `revision`, without downloading it.

    This sends at most one metadata request, and none if the weights are cached.
    """
    disable_telemetry()
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

    config_path = try_to_load_from_cache(name, "config.json", revision=revision)
    if isinstance(config_path, str) and _has_weights(Path(config_path).parent):
        return "downloaded"
    try:
        url = hf_hub_url(name, "config.json", revision=revision)
        get_hf_file_metadata(url, timeout=_ACCESS_CHECK_TIMEOUT_SECONDS)
    except errors.GatedRepoError:
        return "gated"
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError):
        return "not found"
    except Exception as error:  # huggingface_hub's HTTP library depends on its version.
        return "refused" if _is_forbidden(error) else "no answer"
    return "available"


def disable_telemetry() -> None:
    """Disable the Hugging Face libraries' usage reporting, in this process and its children."""
    for module, name, value in _TELEMETRY_SETTINGS:
        os.environ[name] = str(int(value))
        # Each library reads its variable once, on import, which may have happened already.
        if module in sys.modules:
            setattr(sys.modules[module], name, value)


@cache
def _download_snapshot(
    name: str, revision: str | None, weights: bool, extra_patterns: tuple[str, ...]
) -> ModelFiles:
    from huggingface_hub import errors, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    login_hint = f"accept its licence at https://huggingface.co/{name}, then run `hf auth login`"
    patterns = [*_CONFIG_AND_TOKENIZER_PATTERNS, *extra_patterns]
    if weights:
        patterns += _WEIGHT_PATTERNS
    try:
        with nullcontext() if weights else disable_progress_bars():
            directory = Path(
                snapshot_download(
                    name, revision=revision, allow_patterns=patterns, ignore_patterns="*.py"
                )
            )
    except errors.GatedRepoError:
        raise InputError(f"model {name!r} is gated: {login_hint}") from None
    except (errors.HFValidationError, errors.RepositoryNotFoundError):
        raise InputError(
            f"model {name!r} is neither a local directory nor a model on the Hugging Face Hub "
            "(for a private model, run `hf auth login`)"
        ) from None
    except errors.RevisionNotFoundError:
        raise InputError(f"model {name!r} has no revision {revision!r}") from None
    except OSError as error:
        if _is_forbidden(error):
            raise InputError(
                f"the Hub denied access to model {name!r} (HTTP 403): if it is gated, {login_hint} "
                "with a token that can read gated models; or pass a local directory as --model"
            ) from None
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"model {name!r} could not be downloaded: {cause}") from None
    return ModelFiles(directory, directory.name)


def _has_weights(directory: Path) -> bool:
    from tooltune.storage.json_io import read_json

    index = directory / "model.safetensors.index.json"
    shards = read_json(index)["weight_map"].values() if index.exists() else ["model.safetensors"]
    return all((directory / shard).exists() for shard in set(shards))


def _is_forbidden(error: Exception) -> bool:
    # A 403 from a mirror, or for a token without the permission, is wrapped in a cache-miss error.
    response = getattr(error.__cause__, "response", getattr(error, "response", None))
    return getattr(response, "status_code", None) == HTTPStatus.FORBIDDEN
