"""Export checks that need no model: call formats, executables and the output directory."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tooltune.errors import InputError, require_extra
from tooltune.runs.recipe import Recipe
from tooltune.storage.json_io import read_json
from tooltune.terminal import log_info

if TYPE_CHECKING:
    # `tooltune generate` imports this module, and must not wait for the engines to be imported.
    from tooltune.runs.trained import TrainedRun

ExportFormat = Literal["merged", "gguf", "ollama"]
MANIFEST_FILE = "export.json"
LLAMA_SERVER = "llama-server"
OLLAMA = "ollama"
UNPARSED_FORMATS = ("pythonic", "functiongemma")
"""The call formats that neither llama.cpp nor Ollama parses from an exported chat template."""
_PARSER_LIMITS = dict.fromkeys(UNPARSED_FORMATS, "no calls") | {
    "json": "only single calls",
    "llama3": "only single calls",
}
_JSON_FORMATS = ("hermes", "json", "llama3")
_SERVER_EXECUTABLES = {"gguf": LLAMA_SERVER, "ollama": OLLAMA}


def describe_parser_limit(format: str) -> str | None:
    """Return what llama.cpp and Ollama cannot parse in the call `format`, or None."""
    if format not in _PARSER_LIMITS:
        return None
    return (
        f"Ollama and llama.cpp parse {_PARSER_LIMITS[format]} in the {format} format; "
        "for an export to them, train with --format hermes"
    )


def needs_open_schemas(recipe: Recipe) -> bool:
    """Return whether llama.cpp must get the tools of `recipe` without their parameters.

    Its grammar forces arguments into schema order, which would drop those stated out of order.
    """
    return recipe.argument_order == "request" and recipe.format in _JSON_FORMATS


def warn_about_parser_limit(format: str) -> None:
    """Log the parser limit of `format`. Called before training, while it can still be changed."""
    if limit := describe_parser_limit(format):
        log_info(f"{limit}.")


def resolve_output_directory(
    run: "TrainedRun", export_format: ExportFormat, out: Path | None, sample_count: int
) -> Path:
    """Validate the options of an export, and return the absolute directory to write.

    Args:
        run: The run to export.
        export_format: The value of `--to`.
        out: The value of `--out`. Defaults to `RUN/export/TO`.
        sample_count: The number of parity check samples. With 0, no server executable is needed.

    Raises:
        InputError: The export is not possible, or the directory contains a non-export file.
    """
    if sample_count < 0:
        raise InputError(f"--samples is {sample_count}; it must be 0 or more")
    if export_format == "ollama" and run.recipe.format in UNPARSED_FORMATS:
        raise InputError(f"{run.directory.path}: {describe_parser_limit(run.recipe.format)}")
    if export_format != "merged":
        require_extra("gguf", "gguf", f"--to {export_format}")
        if sample_count and not shutil.which(executable := _SERVER_EXECUTABLES[export_format]):
            raise InputError(
                f"--to {export_format} is checked by running it in {executable}, which is not on "
                "the PATH; install it, or pass --samples 0 to write the export unchecked"
            )
    directory = (out or run.directory.exports / export_format).resolve()
    if directory.exists() and (foreign_files := _find_foreign_files(directory)):
        raise InputError(
            f"{directory}: contains {min(foreign_files)}, which is not an export file, and the "
            "entire directory would be replaced; move the file, or pass another --out"
        )
    return directory


def _find_foreign_files(directory: Path) -> set[str]:
    """Return the entries of `directory` that the manifest of an earlier export does not list."""
    names = {path.name for path in directory.iterdir()}
    manifest = read_json(directory / MANIFEST_FILE) if MANIFEST_FILE in names else None
    files = manifest.get("files") if isinstance(manifest, dict) else None
    return names - {MANIFEST_FILE, *map(str, files)} if isinstance(files, list) else names
