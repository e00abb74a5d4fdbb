"""Recipe field metadata: descriptions, help text and stage fingerprints."""

import pytest

from tooltune.runs.recipe import Recipe, format_recipe_help, get_invalidation

# Stored runs have fingerprints with these keys. Removing one needs a migration.
TRAIN_KEYS = set(
    "seed learning_rate adam_beta1 adam_beta2 lr_scheduler_type warmup_steps num_train_epochs "
    "max_steps per_device_train_batch_size per_device_eval_batch_size gradient_accumulation_steps "
    "format_version model_name_or_path model_revision dtype load_in_4bit format tool_listing "
    "date_in_prompt lora_r lora_alpha lora_dropout lora_target_modules max_length shared_prefix "
    "distillation_weight".split()
)
DEFAULT_GENERATE_INPUTS = {"rows": 3000, "seed": 0, "date_in_prompt": None}


def test_every_field_has_description_and_invalidation_rule():
    for key, field in Recipe.model_fields.items():
        assert field.description.endswith("."), key
        assert get_invalidation(key).requires in (None, *Recipe.model_fields), key


def test_help_lists_every_key_with_default_and_description():
    text = format_recipe_help()
    for key, field in Recipe.model_fields.items():
        assert f"\n  {key} (default: " in text
        assert "".join(field.description.split()) in "".join(text.split())
    assert "learning_rate (default: 0.001)" in text
    assert max(map(len, text.splitlines())) <= 100


def test_train_fingerprint_has_stored_keys():
    assert Recipe().get_stage_inputs("train").keys() == TRAIN_KEYS


def test_extra_trl_options_invalidate_training_except_for_logging():
    # model_copy skips validation, which would import TRL.
    recipe = Recipe().model_copy(update={"weight_decay": 0.1, "report_to": "none", "run_name": "a"})
    assert recipe.get_stage_inputs("train").keys() == {*TRAIN_KEYS, "weight_decay"}
    assert recipe.get_stage_inputs("generate") == DEFAULT_GENERATE_INPUTS


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ({"tools": "a.json", "language": "ko", "rounds": 2, "learning_rate": 0.1}, {}),
        ({"tool_variants": 6}, {}),
        ({"tool_variants": 2}, {"tool_variants": 2}),
        ({"mix": {"no_call": 0.2}}, {"mix": {"no_call": 0.2}}),
        ({"holdout": 0.1}, {}),
        ({"data": ["rows.jsonl"]}, {"holdout": 0.2}),
        ({"teacher": "url", "teacher_budget": 5}, {}),
        (
            {"teacher": "url", "reword": 0.5},
            {"teacher": "url", "teacher_model": None, "teacher_budget": 200_000, "reword": 0.5},
        ),
    ],
)
def test_generate_fingerprint_has_only_values_in_effect(values, expected):
    assert Recipe(**values).get_stage_inputs("generate") == DEFAULT_GENERATE_INPUTS | expected
