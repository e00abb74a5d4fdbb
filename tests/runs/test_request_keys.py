from tooltune.formats.messages import Message
from tooltune.runs.deduplication import compute_request_keys


def compute_keys(*texts):
    return compute_request_keys([Message("user", text) for text in texts])


def test_keys_depend_only_on_words_and_grow_linearly_with_the_conversation():
    turns = [f"Please book table number {number}." for number in range(1000)]
    keys = compute_keys(*turns)
    assert len(set(keys)) == len(turns)
    assert sum(map(len, keys)) < 100 * len(turns)
    assert compute_keys(*turns[:500]) == keys[:500]
    assert compute_keys("?", " ".join(turns).upper())[-1] == keys[-1]
