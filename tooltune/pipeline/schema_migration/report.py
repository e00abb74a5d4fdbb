"""The migration report: what was kept from a previous run, what was dropped, and why."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tooltune.terminal import escape_control_characters


@dataclass
class MigrationReport:
    """Collects the outcome for each migrated item.

    Attributes:
        kept_counts: The number of kept items of each kind.
        dropped: The lines of `dropped.jsonl`, each with `kind`, `what` and `reason`.
    """

    kept_counts: Counter[str] = field(default_factory=Counter)
    dropped: list[dict[str, str]] = field(default_factory=list)

    def record(self, kind: str, item: object, drop_reason: str | None) -> bool:
        """Record the outcome for one item.

        Args:
            kind: The plural noun under which the item is counted, such as "templates".
            item: The item or its location. `dropped.jsonl` holds its string form.
            drop_reason: Why the item is dropped, or None if it is kept.

        Returns:
            Whether the item is kept.
        """
        if drop_reason is None:
            self.kept_counts[kind] += 1
        else:
            self.dropped.append({"kind": kind, "what": str(item), "reason": drop_reason})
        return drop_reason is None

    def format_summary(
        self, previous_directory: Path, tool_changes: Sequence[str], dropped_file: Path
    ) -> str:
        """Format the text of `changes.txt`.

        Args:
            previous_directory: The previous run's directory.
            tool_changes: One line for each difference between the old and new tools.
            dropped_file: Where the dropped items are listed.

        Returns:
            The tool changes, followed by the kept and dropped counts of each kind.
        """
        dropped_counts = Counter(item["kind"] for item in self.dropped)
        count_lines = [
            f"{kind}: kept {self.kept_counts[kind]}, dropped {dropped_counts[kind]}"
            for kind in self.kept_counts | dropped_counts
        ] or ["nothing: the phrasebook was generated entirely from the schemas"]
        lines = [
            f"Changes since {previous_directory}:",
            *(f"  {change}" for change in tool_changes or ["none"]),
            "Carried over:",
            *(f"  {line}" for line in count_lines),
            *([f"Dropped items and reasons: {dropped_file}"] if self.dropped else []),
        ]
        return "\n".join(map(escape_control_characters, lines))
