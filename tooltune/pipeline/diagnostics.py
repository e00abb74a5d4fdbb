"""Environment diagnostics for `tooltune doctor`: hardware, extras, model access and recipe fit.

A recipe's memory estimate, with gradient checkpointing, is compared with the total memory of the
first GPU. Without bf16 it is doubled except for the CUDA overhead, which overstates the QLoRA
recipes. Training computes its own estimate from the rows, so a long tool list can need more.

The field names of the dataclasses are the keys of the `--json` output.
"""

import platform
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, distribution, version
from pathlib import Path

from packaging.requirements import Requirement

from tooltune.engines.vllm.launcher import find_vllm_executable
from tooltune.model.hub import ModelAccess, check_model_access
from tooltune.runs.recipe import Recipe, list_builtin_recipes, load_recipe
from tooltune.storage.limits import read_text

_PROGRAMS = ("nvidia-smi", "ollama", "llama-server")
# A built-in recipe's header comment states its memory estimate for bf16. Computing it here would
# need the model's config, which is often gated, and transformers, which is slow to import.
_MEMORY_REQUIREMENT = re.compile(r"(\d+) GB( on one GPU| on each of four GPUs)?")
_CUDA_OVERHEAD_GB = 2
_MULTI_GPU_COUNT = 4


@dataclass(frozen=True)
class HardwareInfo:
    """The platform, and the device that training would use.

    Attributes:
        system: The operating system and CPU architecture.
        python: The Python version.
        torch: The torch version.
        device: The device type: `cuda`, `mps` or `cpu`.
        gpus: The name of each CUDA GPU.
        dtype: The precision that `dtype: auto` resolves to.
        memory_gb: The total memory of the device.
        free_memory_gb: The free memory of the device.
        free_disk_gb: The free disk space in the working directory.
        suited_model: The Gemma 3 model recommended for the device.
    """

    system: str
    python: str
    torch: str
    device: str
    gpus: list[str]
    dtype: str
    memory_gb: float
    free_memory_gb: float
    free_disk_gb: float
    suited_model: str


@dataclass(frozen=True)
class ExtraStatus:
    """The installation status of one package extra.

    Attributes:
        packages: The installed version, or None, of each package that it needs on this platform.
        unmet: The requirements that are missing or installed at an unsupported version.
    """

    packages: dict[str, str | None]
    unmet: list[str]


@dataclass(frozen=True)
class RecipeCompatibility:
    """Whether a built-in recipe can run on this machine.

    Attributes:
        model: Its base model.
        access: Whether that model can be downloaded.
        needs_gb: The estimated memory per device, with gradient checkpointing.
        obstacles: The reasons that it cannot run, apart from model access.
    """

    model: str
    access: ModelAccess
    needs_gb: float
    obstacles: list[str]


@dataclass(frozen=True)
class Diagnostics:
    """The full report: hardware, and by name the extras, executable paths and built-in recipes."""

    hardware: HardwareInfo
    extras: dict[str, ExtraStatus]
    programs: dict[str, str | None]
    recipes: dict[str, RecipeCompatibility]


def collect_diagnostics() -> Diagnostics:
    """Inspect this machine, and query the Hub once for each model of a built-in recipe."""
    recipe_files = list_builtin_recipes()
    recipes = {name: load_recipe(path) for name, path in recipe_files.items()}
    models = {
        name: (recipe.model_name_or_path, recipe.model_revision) for name, recipe in recipes.items()
    }
    hardware = _detect_hardware()
    with ThreadPoolExecutor(len(models)) as pool:
        futures = {model: pool.submit(check_model_access, *model) for model in set(models.values())}
    compatibility = {
        name: _check_recipe(recipes[name], path, futures[models[name]].result(), hardware)
        for name, path in recipe_files.items()
    }
    programs = {"vllm": find_vllm_executable()} | {name: shutil.which(name) for name in _PROGRAMS}
    return Diagnostics(hardware, _check_extras(), programs, compatibility)


def _detect_hardware() -> HardwareInfo:
    import torch

    from tooltune.model.hardware import (
        get_default_device,
        get_free_memory,
        get_total_memory,
        resolve_dtype,
    )
    from tooltune.model.selection import get_recommended_gemma

    device = get_default_device()
    return HardwareInfo(
        system=f"{platform.system()} {platform.machine()}",
        python=platform.python_version(),
        torch=str(torch.__version__),
        device=device.type,
        gpus=[torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())],
        dtype=str(resolve_dtype("auto", device)).removeprefix("torch."),
        memory_gb=round(get_total_memory(device) / 1e9, 1),
        free_memory_gb=round(get_free_memory(device) / 1e9, 1),
        free_disk_gb=round(shutil.disk_usage(Path()).free / 1e9, 1),
        suited_model=get_recommended_gemma(device, "auto"),
    )


def _check_extras() -> dict[str, ExtraStatus]:
    package = distribution("tooltune")
    declared = [Requirement(line) for line in package.requires or ()]
    extras = {}
    for name in package.metadata.get_all("Provides-Extra", []):
        if name == "dev":
            continue
        requirements = [
            requirement
            for requirement in declared
            if _is_required(requirement, name) and not _is_required(requirement, "")
        ]
        packages = {
            requirement.name: _get_installed_version(requirement.name)
            for requirement in requirements
        }
        unmet = [
            f"{requirement.name}{requirement.specifier}"
            for requirement in requirements
            if not (installed := packages[requirement.name])
            or not requirement.specifier.contains(installed, prereleases=True)
        ]
        extras[name] = ExtraStatus(packages, unmet)
    return extras


def _is_required(requirement: Requirement, extra: str) -> bool:
    return not requirement.marker or requirement.marker.evaluate({"extra": extra})


def _get_installed_version(package: str) -> str | None:
    try:
        return version(package)
    except PackageNotFoundError:
        return None


def _check_recipe(
    recipe: Recipe, path: Path, access: ModelAccess, hardware: HardwareInfo
) -> RecipeCompatibility:
    [(stated_gb, gpu_clause), *_] = _MEMORY_REQUIREMENT.findall(read_text(path))
    required_gb, obstacles = float(stated_gb), []
    if gpu_clause and hardware.dtype == "float32":
        # Everything except the CUDA overhead doubles.
        required_gb += required_gb - _CUDA_OVERHEAD_GB
    if gpu_clause and hardware.device != "cuda":
        obstacles.append("is meant for a CUDA GPU")
    elif "each" in gpu_clause and len(hardware.gpus) < _MULTI_GPU_COUNT:
        # With fewer GPUs, each holds a larger FSDP shard.
        required_gb = round(required_gb * _MULTI_GPU_COUNT / len(hardware.gpus), 1)
    if required_gb > hardware.memory_gb:
        obstacles.append("needs more memory")
    if recipe.load_in_4bit and not _get_installed_version("bitsandbytes"):
        obstacles.append("needs the qlora extra")
    return RecipeCompatibility(recipe.model_name_or_path, access, required_gb, obstacles)
