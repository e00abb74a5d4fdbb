"""`tooltune show`: a preview of rendered training rows and their loss mask."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators
from rich.console import Console
from rich.text import Text

from tooltune.pipeline.preview import preview_rows
from tooltune.runs.rows import Split


def command(
    run: Path,
    /,
    *,
    rows: Annotated[int, Parameter(validator=validators.Number(gt=0))] = 3,
    split: Split = "train",
    kind: str | None = None,
    model: str | None = None,
    format: str | None = None,
) -> None:
    """Print rendered training rows with their loss mask.

    Tokens in the loss are green, or in ⟦ ⟧ without color.

    Args:
        run: Run directory.
        rows: Number of rows to print.
        split: Split to read.
        kind: Row kind to print, such as single or no_call. Default: all.
        model: Base model to render for. Default: the run's.
        format: Tool call format to render in. Default: the run's.
    """
    console = Console(soft_wrap=True)
    use_color = console.color_system is not None and not console.no_color
    for preview in preview_rows(run, split, kind, rows, model, format):
        text = Text.assemble((f"── {preview.heading}", "bold"), "\n")
        for span, is_trained in preview.spans:
            text.append(
                f"⟦{span}⟧" if is_trained and not use_color else span,
                "green" if is_trained else None,
            )
        console.print(text, end="\n\n")
