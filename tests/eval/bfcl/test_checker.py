"""A differential test against BFCL's own checker, on every case of the installed package."""

import copy
import importlib
import importlib.util
import json
import sys
from collections import Counter, defaultdict
from random import Random
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from tooltune.eval.bfcl.checker import is_correct
from tooltune.eval.bfcl.dataset import CATEGORIES, read_category
from tooltune.tools.tool import Call

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("bfcl_eval"), reason="needs `pip install --no-deps bfcl-eval`"
)
# The number of mutations applied to the gold calls, for each prediction of a case.
MUTATION_COUNTS = [0] * 3 + [1] * 20 + [2] * 10
ARBITRARY_VALUES = [
    None,
    True,
    False,
    0,
    1,
    1.0,
    2.5,
    "",
    " ",
    "x",
    [],
    [1],
    ["x"],
    [[]],
    [{}],
    {},
    {"x": 1},
]


@pytest.fixture(scope="module")
def load_upstream_checkers(tmp_path_factory):
    """A function that maps a category to the upstream checker of each of its cases, by id.

    Loading and checking use upstream code. Only the hosted model handlers are mocked, because they
    need dozens of packages.
    """
    with pytest.MonkeyPatch.context() as patch:
        # Importing it creates result directories.
        patch.setenv("BFCL_PROJECT_ROOT", str(tmp_path_factory.mktemp("bfcl")))
        model_configs = defaultdict(lambda: SimpleNamespace(underscore_to_dot=False))
        for name in ("constants.model_config", "model_handler.base_handler", "model_handler.utils"):
            patch.setitem(
                sys.modules, f"bfcl_eval.{name}", Mock(MODEL_CONFIG_MAPPING=model_configs)
            )
        patch.setitem(sys.modules, "dotenv", Mock())
        runner = importlib.import_module("bfcl_eval.eval_checker.eval_runner")
    handler = SimpleNamespace(decode_ast=lambda text, *_, **__: json.loads(text))

    def create_checker(category, prompt, answer):
        def check_reply(text):
            if answer is None:
                check, arguments = runner._evaluate_single_relevance_entry, (prompt, "m", category)
            else:
                python = runner.Language.PYTHON, runner.ReturnFormat.PYTHON
                check = runner._evaluate_single_ast_entry
                arguments = (answer["ground_truth"], prompt, "m", category, *python)
            return check(handler, prompt["id"], text, *arguments)["valid"]

        return check_reply

    def load_checkers(category):
        prompts = runner.load_dataset_entry(category)
        has_answers = "relevance" not in category
        answers = runner.load_ground_truth_entry(category) if has_answers else [None] * len(prompts)
        return {
            p["id"]: create_checker(category, p, a) for p, a in zip(prompts, answers, strict=True)
        }

    return load_checkers


def sample_gold_value(option, rng):
    if isinstance(option, list):
        return [sample_gold_value(item, rng) for item in option]
    if isinstance(option, dict) and all(isinstance(item, list) for item in option.values()):
        chosen = {name: rng.choice(options or [""]) for name, options in option.items()}
        return {name: sample_gold_value(item, rng) for name, item in chosen.items() if item != ""}
    return option


def sample_gold_calls(entry, rng):
    if entry.expected is None:
        return [[entry.functions[0]["name"], {}]]
    return [[call.name, sample_gold_value(call.arguments, rng)] for call in entry.expected]


def mutate_value(value, rng):
    if rng.random() < 0.15 or value in (None, [], {}):
        return copy.deepcopy(rng.choice(ARBITRARY_VALUES))
    if isinstance(value, dict):
        name = rng.choice(list(value))
        inner = value | {name: mutate_value(value[name], rng)}
        fewer = {key: item for key, item in value.items() if key != name}
        return rng.choice([inner, inner, inner, inner, fewer, value | {"stray": 1}])
    if isinstance(value, list):
        index = rng.randrange(len(value))
        inner = [*value[:index], mutate_value(value[index], rng), *value[index + 1 :]]
        return rng.choice([inner, inner, inner, value[::-1], value[1:], value * 2, value[0]])
    if isinstance(value, str):
        suffixed = value + rng.choice(" ,./-_*^'\"!:\n\tß")
        quotes = value.translate(str.maketrans("'\"", "\"'"))
        return rng.choice([value.swapcase(), suffixed, suffixed, quotes, value[:-1], [value]])
    return rng.choice([float(value), int(value), bool(value), str(value), value + 1, -value])


def mutate_calls(calls, entry, rng):
    function = rng.choice(entry.functions or [{"name": "stray", "parameters": {"properties": {}}}])
    if not calls:
        return [[function["name"], {}]]
    rng.shuffle(calls)
    (name, arguments), *rest = calls
    declared = rng.choice([*function["parameters"]["properties"], "stray"])
    changed = mutate_value(arguments, rng)
    return rng.choice(
        [
            *[[[name, changed if isinstance(changed, dict) else {}], *rest]] * 12,
            [[name, arguments | {declared: rng.choice(ARBITRARY_VALUES)}], *rest],
            [
                [rng.choice([function["name"], name.upper(), name.replace(".", "_")]), arguments],
                *rest,
            ],
            rng.choice([rest, [*calls, calls[0]], [*calls[:-1], calls[0]]]),
            calls,
            [],
        ]
    )


@pytest.mark.parametrize("category", CATEGORIES)
def test_results_equal_upstream_checker(category, load_upstream_checkers):
    entries, checkers, result_counts = (
        read_category(category),
        load_upstream_checkers(category),
        Counter(),
    )
    assert {entry.id for entry in entries} == checkers.keys()
    for entry in entries:
        rng, check_upstream = Random(entry.id), checkers[entry.id]
        assert is_correct(entry, []) == check_upstream("[{cut short"), entry.id
        for mutation_count in MUTATION_COUNTS:
            calls = sample_gold_calls(entry, rng)
            for _ in range(mutation_count):
                calls = mutate_calls(calls, entry, rng)
            is_accepted = is_correct(entry, [Call(*call) for call in calls])
            text = json.dumps([{name: arguments} for name, arguments in calls])
            assert is_accepted == check_upstream(text), (entry.id, text)
            result_counts[is_accepted] += 1
    assert min(result_counts[True], result_counts[False]) > len(entries) / 2
