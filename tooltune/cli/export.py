"""`tooltune export`: model export with a parity check."""

import signal
from pathlib import Path

from tooltune.export.preflight import ExportFormat, resolve_output_directory
from tooltune.runs.trained import TrainedRun


def command(run: Path, /, *, to: ExportFormat, out: Path | None = None, samples: int = 20) -> None:
    """Export a run's model as merged weights, GGUF or an Ollama model.

    Args:
        run: Run directory.
        to: Export format: merged for transformers and vLLM, gguf for llama.cpp, or ollama.
        out: Output directory. Default: RUN/export/TO.
        samples: Number of requests in the parity check against the adapter; 0 skips it.
    """
    trained = TrainedRun.open(run)
    out = resolve_output_directory(trained, to, out, samples)
    # Imported after the preflight checks, so that invalid options fail without loading torch.
    from tooltune.export.exporter import export_run
    from tooltune.export.parity import select_cases

    # SIGTERM must raise an exception, so that cleanup handlers stop the parity check's server.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    exported = export_run(trained, to, out, select_cases(trained, samples))
    print(f"{exported.parity_summary}\nWrote {out}. To use it:\n  {exported.usage}")
