"""Draft token proposal and selection, on scripted completions."""

import random

import pytest

from tooltune.engines.embedded.speculative.prompt_lookup import CachedTokenizer
from tooltune.engines.embedded.speculative.proposer import DraftProposer, select_draft_tokens
from tooltune.formats.renderer import read_tokenizer

STOP_ID, STEP_OVERHEAD_TOKENS, MAX_DEPTH = 2, 14, 99


@pytest.fixture
def proposer(tiny_model):
    return DraftProposer(CachedTokenizer(read_tokenizer(tiny_model("smollm2")), [STOP_ID]))


def make_example(proposer, rng):
    """Return a prompt with a random name, and a completion that copies the name into a call."""
    name = " ".join("".join(rng.choices("bcdfgaeiou", k=5)).title() for _ in range(2))
    verb, tool = rng.choice([("Water", "water_plants"), ("Prune", "cut_back")])
    request, call = f"{verb} the bed of {name} now.", f'[{tool}(bed="{name}")]'
    encode = proposer.tokenizer.encode_text
    return [*encode(request), STOP_ID, *encode("assistant\n")], [*encode(call), STOP_ID]


def count_decode_steps(proposer, prompt, completion):
    node, draft_nodes, step_count = proposer.create_root(prompt), set(), 0
    for token in completion:
        if node not in draft_nodes:
            drafts = select_draft_tokens({node: MAX_DEPTH}, STEP_OVERHEAD_TOKENS)
            draft_nodes = {parent.get_child(draft_token) for parent, draft_token in drafts}
            step_count += 1
        node = node.accept_token(token)
    return step_count


def test_proposer_learns_call_syntax_and_copies_unseen_values(proposer):
    rng = random.Random(0)
    examples = [make_example(proposer, rng) for _ in range(40)]
    step_counts = [count_decode_steps(proposer, *example) for example in examples]
    assert step_counts[0] > 15
    assert sum(step_counts[-10:]) <= 2 * 10


def test_draft_tokens_per_request_decrease_with_batch_size(proposer):
    rng = random.Random(0)
    for _ in range(3):
        count_decode_steps(proposer, *make_example(proposer, rng))

    def count_drafts_per_request(batch_size):
        prompts = [make_example(proposer, rng)[0] for _ in range(batch_size)]
        max_depths = {proposer.create_root(prompt): MAX_DEPTH for prompt in prompts}
        return len(list(select_draft_tokens(max_depths, STEP_OVERHEAD_TOKENS))) / batch_size

    assert 4 * count_drafts_per_request(128) < count_drafts_per_request(1)
