"""Check prompts against the model's context length, before any weights are loaded."""

from bisect import bisect
from collections.abc import Sequence

from tooltune.errors import InputError, add_error_context
from tooltune.formats.messages import Message
from tooltune.formats.renderer import Renderer
from tooltune.model.loading import get_context_length
from tooltune.runs.cases import Case
from tooltune.runs.recipe import Recipe
from tooltune.tools.tool import Tool

_RESERVED_CONVERSATION_TOKENS = 512


def check_cases_fit_context(cases: Sequence[Case], recipe: Recipe, renderer: Renderer) -> None:
    """Check that each of `cases`, rendered by `renderer`, fits the model of `recipe`.

    Raises:
        InputError: A prompt exceeds the context length. The message names the case.
    """
    context_length = get_context_length(recipe.model_name_or_path, recipe.model_revision)
    for case in cases:
        with add_error_context(f"{recipe.cases}: case {case.id!r}"):
            renderer.prompt(case.messages, case.tools, case.today, context_length)


def check_tools_fit_context(tools: Sequence[Tool], recipe: Recipe, renderer: Renderer) -> None:
    """Check that `tools`, rendered by `renderer`, leave enough tokens for a conversation.

    If `recipe` sets `tools_per_row`, only that many of the longest tools are counted.

    Raises:
        InputError: They do not. The message gives the largest `tools_per_row` that would fit.
    """
    if len(tools) < 2:
        return

    def count_tokens(listed_tools: Sequence[Tool]) -> int:
        return len(renderer.prompt([Message("user", "")], listed_tools))

    sorted_tools = sorted(tools, key=lambda tool: -count_tokens([tool]))
    context_length = get_context_length(recipe.model_name_or_path, recipe.model_revision)
    token_budget = context_length - _RESERVED_CONVERSATION_TOKENS
    if (token_count := count_tokens(sorted_tools[: recipe.tools_per_row])) <= token_budget:
        return
    max_tool_count = bisect(
        range(1, len(tools)), token_budget, key=lambda count: count_tokens(sorted_tools[:count])
    )
    raise InputError(
        f"the tools take {token_count} tokens, but the context length of "
        f"{recipe.model_name_or_path} leaves {token_budget} for them. Select fewer with --only; or "
        f"pass --tools_per_row {max(max_tool_count, 1)} to train on subsets, and send at most that "
        "many from your application; or try --tool_listing names"
    )
