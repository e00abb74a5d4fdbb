"""Export parity: how often an export makes the adapter's calls, with every request that differs.

python -m eval.benchmarks.export RUN --to gguf [--cases FILE]
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import cyclopts

from tooltune.export.exporter import ParityError, export_run
from tooltune.export.parity import ParityReport, ParityStatus, select_cases
from tooltune.export.preflight import ExportFormat, resolve_output_directory
from tooltune.runs.cases import read_cases
from tooltune.runs.trained import TrainedRun


def main(run: Path, *, to: ExportFormat, cases: Path | None = None, requests: int = 100) -> None:
    """Export to a temporary directory, and print the parity report.

    `--to gguf` needs llama-server on the PATH, and `--to ollama` needs ollama.

    Args:
        run: A trained run. It is not modified.
        to: The export format.
        cases: A case file, all of whose requests are compared.
        requests: Without `cases`, the number of the run's rows to compare.
    """
    trained_run = TrainedRun.open(run)
    if cases:
        parity_cases = read_cases(cases, trained_run.tools)
    else:
        parity_cases = select_cases(trained_run, requests)
    report: ParityReport | None
    with TemporaryDirectory() as parent:
        directory = resolve_output_directory(trained_run, to, Path(parent) / to, len(parity_cases))
        try:
            report = export_run(trained_run, to, directory, parity_cases).parity_report
        except ParityError as error:
            report = error.parity_report
    if report:
        _print_report(report)


def _print_report(report: ParityReport) -> None:
    for sample, output, status in zip(report.samples, report.outputs, report.statuses, strict=True):
        if status != ParityStatus.MATCH:
            print(f"{sample.chat_input.messages[-1].content!r}: {status}")
            print(f"  adapter: {sample.constrained_output.reply.text!r}\n  export: {output}")
    failure = report.find_failure()
    print(report.format_summary(), f"The check fails: {failure}." if failure else "It passes.")


if __name__ == "__main__":
    cyclopts.run(main)
