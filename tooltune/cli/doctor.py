"""`tooltune doctor`: environment diagnostics."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from tooltune.model.hub import ModelAccess
from tooltune.pipeline.diagnostics import Diagnostics, ExtraStatus, collect_diagnostics
from tooltune.storage.json_io import to_json
from tooltune.terminal import format_table

_REMEDIES: dict[ModelAccess, str] = {
    "gated": "accept the licence on the model's Hub page, then run `hf auth login`",
    "refused": "the Hub or a mirror returned 403; log in with a token that can read gated models",
    "not found": "check HF_ENDPOINT, and that `hf auth whoami` accepts your token",
    "no answer": "the Hub is unreachable; use a cached model, or pass a directory as --model",
}


def command(*, json: bool = False) -> None:
    """Check the hardware, extras and model access, and which recipes fit in memory.

    Args:
        json: Print JSON instead of tables.
    """
    diagnostics = collect_diagnostics()
    if json:
        print(to_json(asdict(diagnostics), indent=2))
    else:
        print("\n".join(_format_diagnostics(diagnostics)))


def _format_diagnostics(diagnostics: Diagnostics) -> Iterator[str]:
    hardware, recipes = diagnostics.hardware, diagnostics.recipes
    device = ", ".join(hardware.gpus) or hardware.device
    if diagnostics.programs["nvidia-smi"] and hardware.device != "cuda":
        device += " (an NVIDIA driver is installed, but this torch build finds no GPU)"
    yield _format_section(
        "Hardware",
        [
            ("system", f"{hardware.system}, Python {hardware.python}, torch {hardware.torch}"),
            ("device", f"{device}, in {hardware.dtype}"),
            ("memory", f"{hardware.memory_gb:g} GB, {hardware.free_memory_gb:g} GB free"),
            ("disk", f"{hardware.free_disk_gb:g} GB free in the current directory"),
            ("recommended model", hardware.suited_model),
        ],
    )
    yield _format_section(
        "\nExtras",
        [(name, _format_extra_status(name, extra)) for name, extra in diagnostics.extras.items()],
    )
    yield _format_section(
        "\nPrograms", [(name, path or "not found") for name, path in diagnostics.programs.items()]
    )
    yield _format_section(
        "\nRecipes (estimated memory per device)",
        [
            (
                name,
                f"{recipe.needs_gb:g} GB",
                f"model {recipe.access}",
                "; ".join(recipe.obstacles) or "fits",
            )
            for name, recipe in recipes.items()
        ],
    )
    statuses = {recipe.access for recipe in recipes.values()}
    for status, remedy in _REMEDIES.items():
        if status in statuses:
            yield f"Model {status}: {remedy}."


def _format_extra_status(name: str, extra: ExtraStatus) -> str:
    if extra.unmet:
        return f"missing {', '.join(extra.unmet)}: pip install -e '.[{name}]'"
    return "installed" if extra.packages else "not available on this platform"


def _format_section(heading: str, rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return heading
    return f"{heading}\n{format_table(rows, left_column_count=len(rows[0]), indent=2)}"
