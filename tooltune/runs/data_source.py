"""Parse an entry of a recipe's `data`: a file, a dataset directory or a Hub dataset."""

import re
from dataclasses import dataclass
from pathlib import Path

_SOURCE_PARTS = re.compile(r"(.*?)(?::([\w.-]*)(?::([\w.-]+))?)?", re.S)
_HUB_REPO_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.A)
_FILE_SUFFIX = re.compile(r"\.(jsonl?|ndjson|log|[ct]sv|txt|parquet|xlsx?|gz|zip)$", re.I)


@dataclass(frozen=True)
class DataSource:
    """A source of conversations to import.

    Attributes:
        location: A path or a Hugging Face Hub dataset ID.
        config: The dataset configuration, if one is named.
        split: The dataset split, if one is named.
    """

    location: str
    config: str | None = None
    split: str | None = None

    @classmethod
    def parse(cls, text: str) -> "DataSource":
        """Parse `text` of the form LOCATION[:CONFIG[:SPLIT]], where CONFIG may be empty."""
        parts = _SOURCE_PARTS.fullmatch(text)
        if parts is None or _FILE_SUFFIX.search(text):
            return cls(text)
        return cls(parts[1], parts[2] or None, parts[3])

    @property
    def is_hub_dataset(self) -> bool:
        """Whether the location is a Hub ID. A mistyped file name is never sent to the Hub."""
        location = self.location
        return bool(_HUB_REPO_ID.fullmatch(location)) and not _FILE_SUFFIX.search(location)


def resolve_data_source(text: str, base_directory: Path) -> str:
    """Return the source `text` with its path made absolute against `base_directory`.

    A Hub ID is returned unchanged, unless a local path of that name exists.
    """
    source = DataSource.parse(text)
    path = (base_directory / Path(source.location).expanduser()).resolve()
    if not text.strip() or (source.is_hub_dataset and not path.exists()):
        return text
    return str(path) + text.removeprefix(source.location)
