"""The grouped holdout split."""

from tooltune.data_gen.importers.holdout import MAX_HOLDOUT_CASES, split_dataset
from tooltune.formats.messages import Message


def test_split_is_seeded_bounded_and_grouped_by_request():
    single_turn = [
        (Message("user", f"request {index}"), Message("assistant", "Sure?"))
        for index in range(2000)
    ]
    conversations = single_turn + [
        (*messages, Message("user", "yes"), messages[1]) for messages in single_turn
    ]
    split = split_dataset(conversations, 0.2, 1, with_validation=True)
    assert len(split.cases) == MAX_HOLDOUT_CASES
    assert sorted(split.train + split.validation + split.cases) == list(range(4000))
    assert not {index % 2000 for index in split.cases} & {index % 2000 for index in split.train}
    assert (
        split
        == split_dataset(conversations, 0.2, 1, True)
        != split_dataset(conversations, 0.2, 2, True)
    )
