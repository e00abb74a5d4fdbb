"""Removing the added tokens that a tokenizer has and its model does not.

Gemma 3 270m and 1b have 262,144 embeddings, and `<image_soft_token>` has id 262,144. vLLM builds
its grammar backend for the model's vocabulary size, and fails on a larger tokenizer.
"""

import json
import shutil
from pathlib import Path
from typing import Any

from tooltune.storage.atomic import write_text
from tooltune.storage.json_io import read_json, write_json
from tooltune.storage.limits import read_text

_TOKENIZER_FILE = "tokenizer.json"
# transformers restores any token that one of these files mentions.
_CONFIG_FILES = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")


def get_vocab_size(config: dict[str, Any]) -> int | None:
    """Return `vocab_size` from the parsed `config.json`, or None if `config` omits it."""
    vocab_size: int | None = config.get("text_config", config).get("vocab_size")
    return vocab_size


def copy_tokenizer(source: Path, destination: Path) -> None:
    """Copy the tokenizer files from directory `source` to `destination`, which is created."""
    destination.mkdir(exist_ok=True)
    for name in (_TOKENIZER_FILE, *_CONFIG_FILES):
        if (source / name).exists():
            shutil.copyfile(source / name, destination / name)


def trim_tokenizer(directory: Path, vocab_size: int) -> None:
    """Remove each added token with an id of `vocab_size` or more from the files in `directory`."""
    tokenizer = json.loads(read_text(directory / _TOKENIZER_FILE))
    added = tokenizer["added_tokens"]
    removed = [token["content"] for token in added if token["id"] >= vocab_size]
    if not removed:
        return
    tokenizer["added_tokens"] = _remove_tokens(added, removed)
    write_text(directory / _TOKENIZER_FILE, json.dumps(tokenizer, ensure_ascii=False))
    for path in filter(Path.exists, (directory / name for name in _CONFIG_FILES)):
        write_json(path, _remove_tokens(read_json(path), removed))


def _remove_tokens(value: Any, tokens: list[str]) -> Any:
    """Remove `tokens` from JSON `value`, where they are keys, strings or `content` fields."""

    def is_kept(item: Any) -> bool:
        return (item.get("content") if isinstance(item, dict) else item) not in tokens

    if isinstance(value, list):
        return list(filter(is_kept, value))
    if isinstance(value, dict):
        kept = ((key, item) for key, item in value.items() if is_kept(key) and is_kept(item))
        return {key: _remove_tokens(item, tokens) for key, item in kept}
    return value
