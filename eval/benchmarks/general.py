"""Catastrophic forgetting: accuracy on 563 general questions, with the run's tools in the prompt.

python -m eval.benchmarks.general RUN

The 30 questions of `tooltune eval --full` are too few to detect a loss of ten points.
"""

from pathlib import Path

import cyclopts

from tooltune.eval.forgetting import Probe, grade_probe
from tooltune.eval.significance import compare_paired
from tooltune.eval.targets import LocalTarget
from tooltune.formats.messages import Message
from tooltune.runs.cases import Case
from tooltune.runs.trained import TrainedRun
from tooltune.storage.limits import read_text


def main(run: Path) -> None:
    """Print the accuracy of the base and the tuned model, and the paired difference.

    Args:
        run: A trained run, which is not modified.
    """
    trained = TrainedRun.open(run)
    chat_model = trained.create_chat_model(trained.embedded_engine())
    probes = _load_probes(trained)
    correct = {}
    for model in ("base", "tuned"):
        target = LocalTarget(chat_model, tuned=model == "tuned")
        outputs = target.generate_outputs([case for case, _ in probes], f"Evaluating {model}")
        correct[model] = [
            grade_probe(case, keywords, output).correct
            for (case, keywords), output in zip(probes, outputs, strict=True)
        ]
        call_count = sum(bool(output.reply.calls) for output in outputs)
        accuracy = f"{sum(correct[model])} of {len(probes)} correct"
        print(f"{model}: {accuracy}, {call_count} calls", flush=True)
    print(compare_paired(correct["base"], correct["tuned"], [None] * len(probes)))


def _load_probes(run: TrainedRun) -> list[Probe]:
    probes: list[Probe] = []
    for line in read_text(Path(__file__).with_name("general_questions.txt")).splitlines():
        if not line.startswith("#"):
            question, keywords = line.split(" | ")
            case = Case(question, "general", (Message("user", question),), (), run.tools)
            probes.append((case, keywords.split("; ")))
    return probes


if __name__ == "__main__":
    cyclopts.run(main)
