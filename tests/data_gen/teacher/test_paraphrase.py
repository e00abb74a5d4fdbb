"""Paraphrasing generated rows with a teacher (`--reword`)."""

from tests.helpers.commands import read_jsonl, run_cli


def test_ratio_of_train_rows_is_paraphrased_in_batches(
    teacher, command, run_directory, read_train_split
):
    assert run_cli(*command, "--reword", 0.25) == 0
    assert sum("Prithee" in line for line in read_train_split().splitlines()) == 50
    assert len(teacher.requests) < 8
    assert "Prithee" not in (run_directory / "data" / "test.jsonl").read_text()


def test_invalid_paraphrases_are_counted_and_leave_rows_unchanged(
    teacher, command, run_directory, read_train_split, capsys
):
    command = [*command, "--mix", "{no_call: 0.3}"]
    assert run_cli(*command) == 0
    original_rows = read_train_split()
    test_rows = read_jsonl(run_directory / "data" / "test.jsonl")
    held_out_row = next(row for row in test_rows if row["kind"] == "no_call")
    invalid_patterns = ["{} 777 times", "{}", held_out_row["messages"][0]["content"], ""]
    teacher.reply = lambda request: "\n".join(
        f"{number}. {invalid_patterns[int(number) % 4].format(text)}"
        for number, text in request.numbered_turns
    )
    assert run_cli(*command, "--reword", 1) == 0
    stderr = capsys.readouterr().err
    for reason in ("added a number", "unchanged", "omitted a value", "duplicate", "missing from"):
        assert reason in stderr
    assert read_train_split() == original_rows


def test_paraphrasing_requires_teacher(garden_file, run_directory, capsys):
    assert run_cli("generate", "--tools", garden_file, "--reword", 0.1, "--out", run_directory) == 2
    assert "requires a teacher" in capsys.readouterr().err
