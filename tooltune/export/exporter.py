"""`tooltune export`: write to a temporary directory, check parity, and publish atomically."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tooltune.errors import StageError
from tooltune.export.merging import copy_base_files
from tooltune.export.model_card import build_model_card
from tooltune.export.parity import ParityReport, ParityStatus, generate_reference_outputs
from tooltune.export.preflight import LLAMA_SERVER, MANIFEST_FILE, ExportFormat, needs_open_schemas
from tooltune.export.targets import TARGETS
from tooltune.model.hardware import release_memory
from tooltune.runs.cases import Case
from tooltune.runs.lock import acquire_write_lock
from tooltune.runs.rows import has_rows
from tooltune.runs.trained import TrainedRun
from tooltune.storage.atomic import replace_directory_atomically, write_text
from tooltune.storage.json_io import write_json
from tooltune.terminal import log_info
from tooltune.tools.arguments import order_arguments

_LICENSE_FILE_PATTERNS = ("LICEN[CS]E*", "NOTICE*", "USE_POLICY*")


class ParityError(StageError):
    """An export failed the parity check. `parity_report` has the result of each sample."""

    def __init__(self, message: str, parity_report: ParityReport) -> None:
        super().__init__(message)
        self.parity_report = parity_report


@dataclass(frozen=True)
class ExportResult:
    """A completed export.

    Attributes:
        parity_report: The result of the parity check, or None if it was skipped.
        parity_summary: The text about the check that the model card also has.
        usage: The command or Python expression that loads the export.
    """

    parity_report: ParityReport | None
    parity_summary: str
    usage: str


def export_run(
    run: TrainedRun, export_format: ExportFormat, output_directory: Path, cases: Sequence[Case]
) -> ExportResult:
    """Export `run`, with its tools, a model card and the base model's licence files.

    Args:
        run: The run to export.
        export_format: The kind of export.
        output_directory: It is replaced entirely, so it must come from `resolve_output_directory`.
        cases: The requests for the parity check. If there are none, the check is skipped.

    Raises:
        InputError: The model cannot be merged, or converted to `export_format`.
        ParityError: The export failed the parity check. Nothing is written.
    """
    work_directory = output_directory.with_name(f".{output_directory.name}.partial")
    with acquire_write_lock(work_directory):
        try:
            staging_directory = work_directory / "export"
            return _write_export(run, export_format, staging_directory, output_directory, cases)
        finally:
            shutil.rmtree(work_directory, ignore_errors=True)


def _write_export(
    run: TrainedRun,
    export_format: ExportFormat,
    staging_directory: Path,
    output_directory: Path,
    cases: Sequence[Case],
) -> ExportResult:
    target = TARGETS[export_format](run)
    samples = generate_reference_outputs(run, cases) if cases else []
    release_memory()
    shutil.rmtree(staging_directory, ignore_errors=True)
    staging_directory.mkdir()
    log_info("Merging the adapter into its base model")
    target.write_model(staging_directory)
    release_memory()

    report = target.check_parity(staging_directory, samples) if samples else None
    summary = report.format_summary() if report else "It was not compared with the adapter."
    if target.parser_limit:
        summary += f" {target.parser_limit}."
    if report and (failure := report.find_failure()):
        raise ParityError(
            f"the export failed its parity check, so {output_directory} was not written: "
            f"{failure}. {summary} {_suggest_remedy(run, report)}--samples 0 writes it unchecked",
            report,
        )

    copy_base_files(run, _LICENSE_FILE_PATTERNS, staging_directory)
    write_json(staging_directory / "tools.json", list(map(target.serialize_tool, run.tools)))
    model_card = build_model_card(run, target.library_name, target.format_usage(Path()), summary)
    write_text(staging_directory / "README.md", model_card)
    files = sorted(path.name for path in staging_directory.iterdir())
    manifest = {"to": export_format, "check": summary, "files": files}
    write_json(staging_directory / MANIFEST_FILE, manifest)
    replace_directory_atomically(staging_directory, output_directory)
    return ExportResult(report, summary, target.format_usage(output_directory))


def _suggest_remedy(run: TrainedRun, report: ParityReport) -> str:
    # llama.cpp's own grammar forces arguments into the order of the schema.
    if (
        report.backend_name == LLAMA_SERVER
        and run.recipe.format == "hermes"
        and not needs_open_schemas(run.recipe)
        and _has_unordered_arguments(run)
    ):
        return (
            "The adapter was trained on arguments in an order that llama.cpp's grammar forbids; "
            "repeat the `tooltune run` that made it, with --overwrite. "
        )
    if ParityStatus.UNCONSTRAINED_MISMATCH in report.statuses or not report.call_count:
        return "More rows or a larger model would help. "
    return ""


def _has_unordered_arguments(run: TrainedRun) -> bool:
    train_file = run.directory.get_split_file("train")
    return has_rows(train_file) and any(
        list(call.arguments) != list(order_arguments(tool, call.arguments))
        for _, row, tools in run.directory.iter_rows(train_file)
        for message in row.messages
        if message.is_target
        for call in message.calls
        for tool in tools
        if tool.name == call.name
    )
