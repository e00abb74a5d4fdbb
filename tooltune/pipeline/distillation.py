"""Generating self-distillation data: the base model's replies to general questions.

Training on the base model's own top-k distributions limits catastrophic forgetting, so the adapter
still answers a question that needs no tool. `tooltune.train.losses` defines the loss.
"""

from collections.abc import Iterator
from dataclasses import replace

from tooltune.engines.chat import ChatModel
from tooltune.engines.chat_types import ChatInput
from tooltune.engines.engine import Sampling
from tooltune.formats.messages import Message
from tooltune.formats.renderer import Renderer
from tooltune.runs.distillation_targets import (
    DISTILLATION_TOP_K,
    TopKDistribution,
    hash_token_ids,
    write_distillation_targets,
)
from tooltune.runs.recipe import Recipe
from tooltune.runs.rows import Row, tokenize_prompt_and_reply
from tooltune.runs.run_directory import RunDirectory
from tooltune.storage.json_io import write_json_lines
from tooltune.terminal import create_progress_bar

# The first tokens decide between text and a tool call, and hold a short answer. Longer replies
# would slow training.
_MAX_REPLY_TOKENS = 18


def ensure_distillation_data(run: RunDirectory, recipe: Recipe, renderer: Renderer) -> None:
    """Write the base replies and their distillation targets, unless they already exist.

    Args:
        run: The run directory. Nothing is written if it has no general questions.
        recipe: Names the base model, its precision and the call format.
        renderer: Renders the prompts.
    """
    if not run.questions_file.exists() or run.base_replies_file.exists():
        return
    from tooltune.engines.embedded.engine import EmbeddedEngine

    name, revision = recipe.model_name_or_path, recipe.model_revision
    engine = EmbeddedEngine(name, revision, recipe.dtype, recipe.load_in_4bit, None, renderer)
    model = ChatModel(engine, renderer, recipe.format, grammar=False)
    questions = list(run.load_rows(run.questions_file).values())
    rows = dict(sorted(_generate_base_replies(model, [row for row, _ in questions])))
    # The teacher sees no tools, but the lookup key is the row as it is trained, with its tools.
    teacher_inputs = [tokenize_prompt_and_reply(row, (), renderer) for row in rows.values()]
    top_k = dict(engine.get_top_k_tokens(teacher_inputs, DISTILLATION_TOP_K))
    targets = {}
    for position, (index, row) in enumerate(rows.items()):
        _, tools = questions[index]
        prompt, reply = tokenize_prompt_and_reply(row, tools, renderer)
        targets[hash_token_ids(prompt + reply)] = TopKDistribution(*top_k[position])
    # The replies file marks this step as complete, so it is written last.
    write_distillation_targets(run.distillation_targets_file, targets)
    write_json_lines(run.base_replies_file, map(Row.to_json, rows.values()))


def _generate_base_replies(model: ChatModel, rows: list[Row]) -> Iterator[tuple[int, Row]]:
    """Yield the index of each row that got a text reply, and the row with that reply appended.

    The prompt has the application's system prompt and no tools, as the base model would alone.
    """
    inputs = (
        ChatInput(row.messages, (), Sampling(_MAX_REPLY_TOKENS), today=row.today) for row in rows
    )
    with create_progress_bar("Generating base replies", len(rows), "questions") as bar:
        requests = list(map(model.prepare_request, inputs))
        for index, output in model.generate_replies(requests, tuned=False):
            bar.update()
            # Truncation may split a multi-byte character.
            text = (output.reply.content or "").rstrip("\ufffd")
            if text.strip() and not output.reply.error:
                messages = (*rows[index].messages, Message("assistant", text))
                yield index, replace(rows[index], messages=messages, unfinished=output.cut_off)
