"""Tool list augmentation, which makes the model robust to added, removed and reordered tools.

The pool of variants is small, because only rows with the same tool list share a prompt prefix,
and each training batch is drawn from one list.
"""

from collections.abc import Collection, Sequence
from functools import cache
from importlib.resources import as_file, files
from random import Random

from tooltune.runs.rows import ALL_TOOLS
from tooltune.runs.toolsets import Toolset
from tooltune.tools.load import load_tools
from tooltune.tools.tool import Tool

_ORIGINAL_TOOLSET_PROBABILITY = 0.6
_MAX_DISTRACTORS = 2


class ToolsetVariantSampler:
    """Builds a fixed pool of tool lists, and samples one for each row.

    Args:
        tools: The app's tools.
        variant_count: The number of variants to build in addition to the original list.
        max_tools: The maximum length of a list. If `tools` is longer, every list is a subset, and
            the subsets together cover all tools.
        seed: The random seed of the pool.

    Attributes:
        toolsets: The distinct lists, by name.
    """

    def __init__(
        self, tools: Sequence[Tool], variant_count: int, max_tools: int | None, seed: int
    ) -> None:
        rng, original = Random(f"{seed} tool lists"), list(tools)
        if max_tools is None or len(original) <= max_tools:
            self._has_original = True
            lists = [original]
            lists += [
                _create_variant(original, index, max_tools, rng) for index in range(variant_count)
            ]
        else:
            self._has_original = False
            lists = _create_subsets(original, variant_count, max_tools, rng)
        self.toolsets = {
            ALL_TOOLS if self._has_original and not index else f"variant-{index}": toolset
            for index, toolset in enumerate(dict.fromkeys(map(Toolset, lists)))
        }
        self._tool_names = {
            name: {tool.name for tool in toolset} for name, toolset in self.toolsets.items()
        }

    def sample(self, required: Collection[str], excluded: str | None, rng: Random) -> str | None:
        """Sample a toolset for one conversation.

        Args:
            required: The names of the tools that it must contain.
            excluded: The name of a tool that it must not contain.
            rng: The random generator.

        Returns:
            A key of `toolsets`, or None if no toolset qualifies.
        """
        if self._has_original and excluded is None and rng.random() < _ORIGINAL_TOOLSET_PROBABILITY:
            return ALL_TOOLS
        candidates = [
            name
            for name, tool_names in self._tool_names.items()
            if tool_names.issuperset(required) and excluded not in tool_names
        ]
        return rng.choice(candidates) if candidates else None


def _create_subsets(tools: list[Tool], min_count: int, size: int, rng: Random) -> list[list[Tool]]:
    """Create at least `min_count` lists of `size` tools, which cover every tool at least twice."""
    subsets: list[list[Tool]] = []
    while len(subsets) < max(min_count, 2 * len(tools) / size):
        shuffled = rng.sample(tools, len(tools))
        subsets += [(shuffled * 2)[start : start + size] for start in range(0, len(tools), size)]
    return subsets


def _create_variant(
    tools: list[Tool], index: int, max_tools: int | None, rng: Random
) -> list[Tool]:
    """Cycle by `index` through: shuffled tools, every second tool, and added distractor tools."""
    if index % 3 == 0 and len(tools) > 1:
        return rng.sample(tools, len(tools))
    if index % 3 == 1 and len(tools) > 1:
        return tools[index // 3 % 2 :: 2]
    tool_names, variant = {tool.name for tool in tools}, list(tools)
    max_added = min(_MAX_DISTRACTORS, max_tools - len(tools)) if max_tools else _MAX_DISTRACTORS
    added_count = min(rng.randint(1, _MAX_DISTRACTORS), max_added)
    for distractor in rng.sample(_load_distractor_tools(), added_count):
        if distractor.name not in tool_names:
            variant.insert(rng.randint(0, len(variant)), distractor)
    return variant


@cache
def _load_distractor_tools() -> list[Tool]:
    with as_file(files(__package__) / "distractor_tools.yaml") as path:
        return load_tools(path)
