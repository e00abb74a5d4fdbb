"""Loading an adapter into a running fake vLLM server."""

from contextlib import nullcontext
from dataclasses import replace

import pytest

from tooltune import InputError
from tooltune.runs.run_directory import WEIGHTS_FILE


def test_each_adapter_version_is_loaded_once_under_unique_name(run, vllm):
    engine = run.attach_vllm_engine(vllm.url)
    run.attach_vllm_engine(f"{vllm.url}/v1/")
    with (run.directory.adapter / WEIGHTS_FILE).open("ab") as weights:
        weights.write(b"newer")
    run.attach_vllm_engine(vllm.url)

    _, old_card, new_card = vllm.cards
    assert old_card["id"] != new_card["id"]
    assert old_card["root"] == new_card["root"] == str(run.directory.adapter)
    assert engine.compute_log_probability([5, 6], [7, 8, 9], tuned=False) == -3
    assert engine.compute_log_probability([5, 6], [7, 8, 9], tuned=True) == -1.5
    last_request = list(vllm.received.queue)[-1]
    assert (last_request["model"], last_request["prompt"]) == (old_card["id"], [5, 6, 7, 8])
    assert last_request["allowed_token_ids"] == [9]


@pytest.mark.parametrize(
    ("root", "accepted"),
    [
        ("google/gemma-3-1b-it", True),
        ("/models/gemma-3-1b-it/", True),
        ("/hub/models--google--gemma-3-1b-it/snapshots/0a1b", True),
        ("google/gemma-3-1b-pt", False),
    ],
)
def test_adapter_is_loaded_only_on_its_base_model(run, vllm, root, accepted):
    vllm.cards[0]["root"] = root
    recipe = run.recipe.model_copy(update={"model_name_or_path": "google/gemma-3-1b-it"})
    with nullcontext() if accepted else pytest.raises(InputError, match="was trained on"):
        replace(run, recipe=recipe).attach_vllm_engine(vllm.url)
    assert len(vllm.cards) == 1 + accepted


def test_openai_headers_are_not_sent_to_vllm(run, vllm, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-for-openai")
    run.attach_vllm_engine(vllm.url)
    assert "for-openai" not in str(vllm.last_headers)


def test_attach_errors_name_the_remedy(run, vllm, monkeypatch):
    vllm.loads_adapters = False
    with pytest.raises(InputError, match="VLLM_ALLOW_RUNTIME_LORA_UPDATING"):
        run.attach_vllm_engine(vllm.url)
    with pytest.raises(InputError, match="no key, password") as caught:
        run.attach_vllm_engine(vllm.url.replace("//", "//ada:sesame@"))
    assert "sesame" not in str(caught.value)
    with pytest.raises(InputError, match="expected a URL"):
        run.attach_vllm_engine(vllm.url.removeprefix("http://"))
    monkeypatch.delenv("VLLM_API_KEY")
    with pytest.raises(InputError, match="set VLLM_API_KEY"):
        run.attach_vllm_engine(vllm.url)
