"""The startup check of the adapter."""

import shutil

import pytest
from safetensors.numpy import load_file, save_file

from tests.helpers.commands import write_json, write_jsonl
from tests.helpers.sample_tools import GARDEN_TOOLS
from tests.helpers.scripted_server import create_untrained_run
from tooltune import Call
from tooltune.errors import StageError
from tooltune.formats.messages import Message
from tooltune.runs.rows import Row
from tooltune.runs.run_directory import WEIGHTS_FILE
from tooltune.runs.trained import TrainedRun
from tooltune.serve.startup_check import check_adapter

EVAL_CITIES = [f"Scoredton {index}" for index in range(6)]
VALIDATION_CITIES = [f"Validham {index}" for index in range(6)]
BASE_LOG_PROBABILITY = -10.0


class StubEngine:
    """Returns the expected call for a prompt with one of `known_cities`, and text otherwise."""

    context = 4096

    def __init__(self, renderer, known_cities, tuned_log_probability):
        self.renderer, self.known_cities = renderer, known_cities
        self.tuned_log_probability = tuned_log_probability

    def complete(self, requests, *, tuned):
        for index, request in enumerate(requests):
            prompt = self.renderer.decode(request.prompt)
            cities = [city for city in self.known_cities if city in prompt]
            ids = self.renderer.tokenizer.encode(format_call(cities[0]) if cities else "Hm.").ids
            yield index, [*ids, self.renderer.stop_ids[0]][: request.sampling.max_tokens]

    def compute_log_probability(self, prompt, reply, *, tuned):
        return self.tuned_log_probability if tuned else BASE_LOG_PROBABILITY


def format_call(city):
    return f'[get_frost_warning(city="{city}")]'


def make_prediction(city, exact):
    return {
        "messages": [{"role": "user", "content": city}],
        "expected": [{"name": "get_frost_warning", "arguments": {"city": [city]}}],
        "tuned": {"exact": exact, "text": format_call(city)},
    }


def make_row(city):
    call = Call("get_frost_warning", {"city": city})
    result, answer = Message("tool", "none"), Message("assistant", "No frost.")
    return Row((Message("user", city), Message("assistant", None, (call,)), result, answer), "any")


@pytest.mark.parametrize(
    ("eval_correct_count", "known_cities", "log_probability", "expected_error"),
    [
        pytest.param(6, EVAL_CITIES, -1, None, id="healthy"),
        pytest.param(6, EVAL_CITIES[:3], -1, None, id="small regression"),
        pytest.param(6, VALIDATION_CITIES, -1, None, id="evaluated with other tools or date"),
        pytest.param(2, [], -9, None, id="low accuracy in evaluation too"),
        pytest.param(None, [], -9, None, id="low accuracy, not evaluated"),
        pytest.param(6, EVAL_CITIES[:2], -1, "only 2 of 6", id="large regression"),
        pytest.param(None, [], -50, "twice the base", id="high loss, not evaluated"),
        pytest.param(6, EVAL_CITIES, BASE_LOG_PROBABILITY, "has no effect", id="no effect"),
        pytest.param(6, EVAL_CITIES, float("nan"), "log-probability of nan", id="overflow"),
    ],
)
def test_only_ineffective_or_regressed_adapter_is_rejected(
    tmp_path, tiny_model, eval_correct_count, known_cities, log_probability, expected_error
):
    run = create_untrained_run(tmp_path, tiny_model("smollm2"), GARDEN_TOOLS, format="pythonic")
    directory = run.directory
    directory.data.mkdir()
    write_json(directory.toolsets_file, {"all": GARDEN_TOOLS})
    rows = [make_row(city).to_json() for city in VALIDATION_CITIES]
    write_jsonl(directory.get_split_file("validation"), rows)
    if eval_correct_count:
        predictions = [
            make_prediction(city, exact=index < eval_correct_count)
            for index, city in enumerate(EVAL_CITIES)
        ]
        directory.evaluation.mkdir()
        write_jsonl(directory.evaluation / "predictions.jsonl", [{"id": "invalid"}, *predictions])
    chat_model = run.create_chat_model(StubEngine(run.renderer, known_cities, log_probability))

    if expected_error:
        with pytest.raises(StageError, match=expected_error):
            check_adapter(run, chat_model)
    else:
        check_adapter(run, chat_model)


@pytest.mark.filterwarnings("ignore:Found missing adapter keys")
def test_adapter_with_unmatched_weight_names_is_rejected(tiny_run, tmp_path):
    adapter = shutil.copytree(tiny_run / "adapter", tmp_path / "adapter")
    weights = load_file(adapter / WEIGHTS_FILE)
    renamed = {name.replace(".layers.", ".blocks."): value for name, value in weights.items()}
    save_file(renamed, adapter / WEIGHTS_FILE)
    run = TrainedRun.open(tiny_run)
    with pytest.raises(StageError, match="has no effect"):
        check_adapter(run, run.create_chat_model(run.embedded_engine(adapter)))
