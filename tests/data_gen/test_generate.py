"""The dataset that `generate_dataset` returns."""

from tests.helpers.generated_rows import get_kennel_dataset


def test_general_questions_are_unique_and_have_no_reply():
    questions = get_kennel_dataset().questions
    assert len(questions) == len({row.family for row in questions}) == 150
    assert all([message.role for message in row.messages] == ["user"] for row in questions)
