"""Catastrophic forgetting probes: general questions, and tools that the adapter never saw.

The probes are in `forgetting.yaml`, and the data generator contains none of them. A general
question is asked with the run's tools listed. It needs a keyword and no call, so a model with a
search tool can fail it for a good reason.
"""

from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from typing import Any

from tooltune.engines.chat_types import ChatOutput
from tooltune.eval.grading import CheckOutput, CheckResult, classify_reply, contains_value
from tooltune.eval.targets import EvalTarget
from tooltune.formats.messages import Message
from tooltune.runs.cases import Case
from tooltune.runs.toolsets import load_toolset
from tooltune.runs.trained import TrainedRun
from tooltune.storage.json_io import read_json, to_json
from tooltune.storage.yaml_io import parse_yaml
from tooltune.tools.matching import ExpectedCall

Probe = tuple[Case, Sequence[str]]
"""A case and its keywords. If there are any, the reply must contain one of them."""


def check_forgetting(
    run: TrainedRun, targets: Mapping[str, EvalTarget]
) -> dict[str, list[CheckResult]]:
    """Run the probes for `run` on each of `targets`, and return the results by check name."""
    probes = list(load_forgetting_probes(run))
    cases = [case for case, _ in probes]
    outputs_by_model = {
        model: target.generate_outputs(cases, f"Forgetting probes, {model}")
        for model, target in targets.items()
    }
    checks: dict[str, list[CheckResult]] = {}
    for index, (case, keywords) in enumerate(probes):
        calls = (f"{call.name} {to_json(call.arguments)}" for call in case.expected)
        graded = {
            model: grade_probe(case, keywords, outputs[index])
            for model, outputs in outputs_by_model.items()
        }
        result = CheckResult(case, " or ".join(keywords or calls), graded)
        checks.setdefault(case.kind, []).append(result)
    return checks


def load_forgetting_probes(run: TrainedRun) -> Iterator[Probe]:
    """Yield the probes, except for tools that `run` trained on. A case's `kind` names its check."""
    source = parse_yaml((files("tooltune.eval") / "forgetting.yaml").read_text(encoding="utf-8"))
    toolsets_file = run.directory.toolsets_file
    toolsets: dict[str, list[Any]] = read_json(toolsets_file) if toolsets_file.exists() else {}
    seen_names = {tool["function"]["name"] for tools in toolsets.values() for tool in tools}
    seen_names |= {tool.name for tool in run.tools}
    for language, probes in source.items():
        kind = f"general_{language}"
        for number, (question, keywords) in enumerate(probes["questions"].items(), 1):
            messages = (Message("user", question),)
            yield Case(f"{kind}-{number}", kind, messages, (), run.tools), keywords
        kind = f"unseen_tools_{language}"
        tools = [tool for tool in load_toolset(probes["tools"]) if tool.name not in seen_names]
        for number, (request, (name, arguments)) in enumerate(probes["requests"].items(), 1):
            if name not in seen_names:
                messages = (Message("user", request),)
                expected = ExpectedCall(name, {key: [value] for key, value in arguments.items()})
                yield Case(f"{kind}-{number}", kind, messages, (expected,), tools), ()


def grade_probe(case: Case, keywords: Sequence[str], output: ChatOutput) -> CheckOutput:
    """Pass `output` if its calls match `case` and it contains one of `keywords`, if any."""
    reply = output.reply
    has_keyword = not keywords or any(
        contains_value(reply.content or "", keyword) for keyword in keywords
    )
    return CheckOutput(classify_reply(reply, case) is None and has_keyword, reply.text)
