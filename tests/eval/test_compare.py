"""`tooltune compare`."""

import json
from functools import partial

from tests.helpers.commands import run_cli, write_json
from tests.helpers.scripted_evaluation import (
    TOWN_CASES,
    get_town_reply,
)


def test_compare_pairs_runs_by_case_set_and_reads_older_summaries(run_eval, tmp_path, capsys):
    weak = run_eval(
        TOWN_CASES, partial(get_town_reply, correct_count=10), output_name="weak"
    ).directory
    strong = run_eval(TOWN_CASES[::-1], get_town_reply, output_name="strong/eval").directory.parent
    other = run_eval(TOWN_CASES[:5], get_town_reply, output_name="other").directory
    metrics = {"exact": 1 / 3, "right_tools": 1 / 3, "broken": 0}
    older = {"model": "m", "format": "json", "grammar": True, "origin": "user", "cases": 30}
    older |= {"never_calling": 0, "base": metrics, "tuned": metrics}
    older |= {"gain": {"exact": 0, "interval": [-0.1, 0.1]}}
    older |= {"kinds": {"single": {"cases": 30, "base": 0.3, "tuned": 0.3}}}
    write_json(weak / "summary.json", older)
    capsys.readouterr()

    assert run_cli("compare", weak, strong, other) == 0
    stdout = capsys.readouterr().out
    assert f"{weak} is worse than {strong}: -66.7 points" in stdout
    assert "different cases" in stdout
    assert run_cli("compare", weak, strong, other, "--json") == 0
    entries = json.loads(capsys.readouterr().out)
    assert [(e["case_set"], "over_best" in e) for e in entries] == [
        (1, False),
        (1, True),
        (2, False),
    ]
    assert run_cli("compare", weak, tmp_path) == 2
    assert "has no evaluation results" in capsys.readouterr().err
