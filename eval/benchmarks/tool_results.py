"""How often the tuned model mistakes a successful tool result for a failure.

python -m eval.benchmarks.tool_results RUN [--cases FILE]

Each of 100 varied results follows the expected call of a case. The reply should be text that
reports no failure.
"""

from collections import Counter
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import cyclopts

from eval.benchmarks.peers import load_shuffled_cases
from tooltune.eval.episodes import build_result_turns, claims_failure
from tooltune.eval.targets import LocalTarget
from tooltune.runs.trained import TrainedRun
from tooltune.storage.limits import read_text


def main(run: Path, *, cases: Path | None = None) -> None:
    """Print each wrong reply, and the count of each outcome.

    Args:
        run: A trained run, which is not modified.
        cases: A case file. By default, the run's test split.
    """
    trained = TrainedRun.open(run)
    results = read_text(Path(__file__).with_suffix(".txt")).splitlines()[1:]
    single_calls = [case for case in load_shuffled_cases(trained, cases) if len(case.expected) == 1]
    probes = [
        replace(case, messages=(*case.messages, *build_result_turns(case.expected[0], result)))
        for result, case in zip(results, cycle(single_calls), strict=False)
    ]
    target = LocalTarget(trained.create_chat_model(trained.embedded_engine()), tuned=True)
    counts = Counter({"repeats a call": 0, "claims a failure": 0, "answers": 0})
    for result, output in zip(results, target.generate_outputs(probes, "Replying"), strict=True):
        reply = output.reply
        if reply.calls or reply.error:
            outcome = "repeats a call"
        else:
            outcome = "claims a failure" if claims_failure(reply.text, result) else "answers"
        counts[outcome] += 1
        if outcome != "answers":
            print(f"{outcome}: {result!r} -> {reply.text!r}")
    print(", ".join(f"{outcome}: {count}" for outcome, count in counts.items()))


if __name__ == "__main__":
    cyclopts.run(main)
