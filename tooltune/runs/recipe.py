"""The recipe: the configuration of a run, stored as flat YAML.

Every field has a description, from which `--help` and the configuration reference are generated,
and an `Invalidates` annotation, from which the stage fingerprints in `stages.json` are computed.
"""

import dataclasses
import textwrap
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from tooltune.errors import InputError, add_error_context, format_suggestion
from tooltune.formats.call_format import NATIVE
from tooltune.formats.chat_template import ToolListing
from tooltune.formats.registry import NATIVE_FORMATS, get_call_format
from tooltune.runs.data_source import resolve_data_source
from tooltune.runs.lock import recover_directory
from tooltune.runs.rows import RowKind
from tooltune.storage.json_io import to_json
from tooltune.storage.limits import read_system_prompt
from tooltune.storage.yaml_io import read_yaml
from tooltune.tools.load import split_patterns

FORMAT_VERSION = 1
AUTO_MODEL = "auto"
_PATH_KEYS = ("tools", "system", "phrasebook", "edits", "cases", "output_dir")
# SFTConfig options that would override tooltune's tokenization, loss mask, loss or precision, or
# write a credential to the run directory.
_UNSUPPORTED_TRL_OPTIONS = frozenset(
    "packing eval_packing padding_free assistant_only_loss completion_only_loss chat_template_path "
    "dataset_kwargs dataset_text_field truncation_mode model_init_kwargs eos_token bf16 fp16 "
    "activation_checkpointing resume_from_checkpoint hub_token fp16_full_eval "
    "average_tokens_across_devices dataloader_drop_last".split()
)
# Every other SFTConfig option that is not a recipe field invalidates training.
_TRL_LOGGING_OPTIONS = ("report_to", "run_name")
_HELP_WIDTH = 76

PositiveInt = Annotated[int, Field(gt=0)]
Stage = Literal["generate", "train", "eval"]


@dataclasses.dataclass(frozen=True)
class Invalidates:
    """Field annotation: the stages whose stored outputs become stale when the field changes.

    A stage that runs again also invalidates the stages after it.

    Attributes:
        stages: The stages that read the field.
        by_content: The stage's fingerprint holds a digest of the content that the field selects,
            not the field's value, so that moving an input file invalidates nothing.
        omit_default: The fingerprint holds the value only if it differs from the default.
        requires: The name of another field. The fingerprint holds the value only if that field
            is set, because the value has no effect otherwise.
    """

    stages: tuple[Stage, ...]
    by_content: bool = False
    omit_default: bool = False
    requires: str | None = None


_NO_STAGE = Invalidates(())
_TRAIN = Invalidates(("train",))
_EVAL = Invalidates(("eval",))
_GENERATE_AND_TRAIN = Invalidates(("generate", "train"))
_GENERATE_BY_CONTENT = Invalidates(("generate",), by_content=True)
_GENERATE_UNLESS_DEFAULT = Invalidates(("generate",), omit_default=True)
_GENERATE_IF_PARAPHRASING = Invalidates(("generate",), requires="reword")


class TrainerOptions(BaseModel):
    """The recipe fields that are passed to TRL's `SFTConfig` under the same name."""

    seed: Annotated[int, _GENERATE_AND_TRAIN] = Field(
        default=0,
        ge=0,
        lt=2**32,
        description="Random seed for data generation, dataset splits and training. The same seed "
        "and inputs produce the same rows.",
    )
    learning_rate: Annotated[float, _TRAIN] = Field(
        default=1e-3, gt=0, description="Peak learning rate of the AdamW optimizer."
    )
    adam_beta1: Annotated[float, _TRAIN] = Field(
        default=0.9, ge=0, lt=1, description="Decay rate of AdamW's first-moment estimate."
    )
    adam_beta2: Annotated[float, _TRAIN] = Field(
        default=0.999, ge=0, lt=1, description="Decay rate of AdamW's second-moment estimate."
    )
    lr_scheduler_type: Annotated[str, _TRAIN] = Field(
        default="linear",
        description="Learning rate schedule, by its name in transformers, such as `linear`, "
        "`cosine` or `constant`.",
    )
    warmup_steps: Annotated[float, _TRAIN] = Field(
        default=0.05,
        ge=0,
        description="Number of learning rate warmup steps. A value below 1 is a ratio of the "
        "total steps.",
    )
    num_train_epochs: Annotated[float, _TRAIN] = Field(
        default=1, gt=0, description="Number of passes over the training set."
    )
    max_steps: Annotated[int, _TRAIN] = Field(
        default=-1,
        description="Total number of optimizer steps. A positive value overrides "
        "`num_train_epochs`.",
    )
    per_device_train_batch_size: Annotated[PositiveInt, _TRAIN] = Field(
        default=16,
        description="Conversations per device in a training batch, on average: the batches of "
        "one optimizer step are balanced by token count.",
    )
    per_device_eval_batch_size: Annotated[PositiveInt, _TRAIN] = Field(
        default=32, description="Conversations per device in a validation batch."
    )
    gradient_accumulation_steps: Annotated[PositiveInt, _TRAIN] = Field(
        default=1, description="Number of batches per device in one optimizer step."
    )
    gradient_checkpointing: Annotated[bool | Literal["auto"], _NO_STAGE] = Field(
        default="auto",
        description="Recompute activations in the backward pass to save memory. `auto` enables "
        "it if the memory estimate exceeds 70% of the free memory.",
    )
    logging_steps: Annotated[float, _NO_STAGE] = Field(
        default=5,
        gt=0,
        description="Optimizer steps between logged training losses. A value below 1 is a ratio "
        "of the total steps.",
    )
    save_steps: Annotated[float, _NO_STAGE] = Field(
        default=50,
        gt=0,
        description="Optimizer steps between checkpoints, each of which is also evaluated on the "
        "validation set. A value below 1 is a ratio of the total steps.",
    )
    save_total_limit: Annotated[PositiveInt, _NO_STAGE] = Field(
        default=2,
        description="Maximum number of checkpoints to keep. The latest one and the one with the "
        "lowest validation loss are never deleted.",
    )


class Recipe(TrainerOptions):
    """The validated configuration of a run. Extra keys must be options of TRL's `SFTConfig`."""

    model_config = ConfigDict(frozen=True, extra="allow")

    format_version: Annotated[int, _TRAIN] = Field(
        default=FORMAT_VERSION,
        description="Version of the run directory format. tooltune writes it, and rejects a "
        "version that it does not support.",
    )
    output_dir: Annotated[Path | None, _NO_STAGE] = Field(
        default=None,
        description="Run directory for the data, checkpoints, adapter and evaluation results. "
        "`--out` sets it.",
    )

    # Data generation and import
    tools: Annotated[Path | None, _GENERATE_BY_CONTENT] = Field(
        default=None,
        description="Tools file, in JSON, YAML or Python. Required unless the conversations in "
        "`data` define their own tools.",
    )
    only: Annotated[tuple[str, ...], _GENERATE_BY_CONTENT] = Field(
        default=(),
        description="Names or glob patterns of the tools to use, as a list or separated by "
        "commas. By default, all tools are used.",
    )
    phrasebook: Annotated[Path | None, _GENERATE_BY_CONTENT] = Field(
        default=None,
        description="Phrasebook file with your own request templates and values. Its entries "
        "override those from the teacher and those derived from the schemas.",
    )
    edits: Annotated[Path | None, _GENERATE_BY_CONTENT] = Field(
        default=None,
        description="Another run's `edits.json`, from `tooltune review`, to copy and apply. By "
        "default, the run's own is applied.",
    )
    language: Annotated[str | None, _GENERATE_BY_CONTENT] = Field(
        default=None,
        description="Language of the generated requests: `en` or `ko`. By default, that of the "
        "phrasebook or else of the tool descriptions.",
    )
    rows: Annotated[int, Invalidates(("generate",))] = Field(
        default=3000,
        ge=0,
        le=1_000_000,
        description="Number of training conversations to generate; the validation and test sets "
        "are additional. With 0, only the conversations in `data` are used.",
    )
    mix: Annotated[dict[RowKind, Annotated[float, Field(ge=0, le=1)]], _GENERATE_UNLESS_DEFAULT] = (
        Field(
            default={},
            description="Ratio of generated rows per conversation kind, such as "
            "`{parallel: 0.15, no_call: 0.2}`. The other kinds divide the remainder by their "
            "default weights.",
        )
    )
    base_replies: Annotated[float, _GENERATE_UNLESS_DEFAULT] = Field(
        default=0.05,
        ge=0,
        le=1,
        description="Number of general questions to add, as a ratio of `rows`. The base model's "
        "replies to them are distilled into the adapter to limit forgetting.",
    )
    argument_order: Annotated[Literal["schema", "request"], _GENERATE_UNLESS_DEFAULT] = Field(
        default="schema",
        description="Order of a call's arguments in the training rows. A small model learns the "
        "`request`'s order faster, but llama.cpp then has to run without the schemas.",
    )
    tool_variants: Annotated[int, _GENERATE_UNLESS_DEFAULT] = Field(
        default=6,
        ge=0,
        le=1000,
        description="Number of alternative tool lists (reordered, reduced or extended), which "
        "about a third of the training rows use. Only rows with the same list share a prefix.",
    )
    tools_per_row: Annotated[PositiveInt | None, _GENERATE_UNLESS_DEFAULT] = Field(
        default=None,
        description="Number of tools that each row lists, for tools files that exceed the "
        "model's context length. Your application must then send at most that many.",
    )
    data: Annotated[tuple[str, ...], _GENERATE_BY_CONTENT] = Field(
        default=(),
        description="Conversations to import: one or more files, dataset directories or Hugging "
        "Face Hub datasets (`NAME[:CONFIG[:SPLIT]]`).",
    )
    holdout: Annotated[float, Invalidates(("generate",), requires="data")] = Field(
        default=0.2,
        ge=0,
        lt=1,
        description="Ratio of the imported conversations to hold out as evaluation cases, up to "
        "500 conversations.",
    )

    writer: Annotated[str, _GENERATE_BY_CONTENT] = Field(
        default=AUTO_MODEL,
        description="Local model that writes request templates and values if there is no "
        "`teacher`: a Hub ID, a directory or `none`. `auto` selects one for the language and "
        "hardware, and none for fewer than 500 `rows`.",
    )

    # Teacher model
    teacher: Annotated[str | None, _GENERATE_IF_PARAPHRASING] = Field(
        default=None,
        description="Base URL of an OpenAI-compatible server whose model writes the phrasebook "
        "and paraphrases rows. `/v1` is appended to a URL without a path.",
    )
    teacher_model: Annotated[str | None, _GENERATE_IF_PARAPHRASING] = Field(
        default=None,
        description="Model name on the teacher server. Required if the server lists several.",
    )
    teacher_budget: Annotated[PositiveInt, _GENERATE_IF_PARAPHRASING] = Field(
        default=200_000,
        description="Maximum number of teacher tokens, prompts included, for one run directory.",
    )
    teacher_sees_data: Annotated[bool, _GENERATE_BY_CONTENT] = Field(
        default=False,
        description="Allow sending text from imported conversations to a teacher that is not on "
        "a loopback address.",
    )
    reword: Annotated[float, _GENERATE_IF_PARAPHRASING] = Field(
        default=0,
        ge=0,
        le=1,
        description="Ratio of the generated training rows that the teacher paraphrases. Requires "
        "`teacher`.",
    )

    # Hard example mining
    rounds: Annotated[int, _NO_STAGE] = Field(
        default=0,
        ge=0,
        le=20,
        description="Number of hard example mining rounds that `tooltune run` completes after "
        "training, whether or not their adapters are kept.",
    )
    mining_method: Annotated[Literal["sft", "dpo"], _NO_STAGE] = Field(
        default="sft",
        description="Training objective of a mining round: `sft`, or `dpo` with the model's own "
        "wrong replies as the rejected completions.",
    )
    mining_pool: Annotated[PositiveInt, _NO_STAGE] = Field(
        default=2000,
        description="Number of new rows that a mining round searches for hard examples. A "
        "quarter as many more are generated to validate the round.",
    )
    mining_rows: Annotated[PositiveInt, _NO_STAGE] = Field(
        default=1500,
        description="Maximum number of new rows that a mining round trains on. A third as many "
        "earlier rows are replayed with them.",
    )
    mining_lr_factor: Annotated[float, _NO_STAGE] = Field(
        default=0.4,
        gt=0,
        description="Learning rate of a mining round, as a multiple of `learning_rate`.",
    )

    # Base model and prompt
    model_name_or_path: Annotated[str, _TRAIN] = Field(
        default=AUTO_MODEL,
        description="Base model (`--model`): a Hugging Face Hub ID or a directory with "
        "safetensors weights. `auto` selects an accessible model that suits the hardware.",
    )
    model_revision: Annotated[str | None, _TRAIN] = Field(
        default=None,
        description="Hub revision of the base model; by default the latest commit, which the run "
        "then pins. Overriding the model on the command line clears it.",
    )
    dtype: Annotated[Literal["auto", "float32", "bfloat16"], _TRAIN] = Field(
        default="auto",
        description="Precision of the base model: `auto` is `bfloat16` if the hardware is faster "
        "in it, else `float32`. float16 is not supported, because Gemma 3 overflows in it.",
    )
    int8_training: Annotated[bool, Invalidates(("train",), omit_default=True)] = Field(
        default=False,
        description="Multiply by the frozen weights in int8 where training would otherwise run in "
        "`float32` on an x86 CPU. This is faster, and the adapter is still for the original base.",
    )
    load_in_4bit: Annotated[bool, _TRAIN] = Field(
        default=False,
        description="Train with QLoRA, on a base model in NF4 with double quantization. Requires "
        "the `qlora` extra.",
    )
    format: Annotated[str, _TRAIN] = Field(
        default=NATIVE,
        description="Tool call format that the model learns: `native`, `hermes`, `llama3`, "
        "`pythonic` or `json`. `native` is that of the model's chat template, or `hermes` if it "
        "has none; the run stores the format's own name.",
    )
    tool_listing: Annotated[ToolListing, _TRAIN] = Field(
        default="auto",
        description="How the system prompt lists the tools: `names`, `signatures`, `described` "
        "(with parameter descriptions), `json` (full schemas) or `none`. `auto` is `json` for the "
        "model family's native format, else `signatures`. `compact` is `none` for more than 12 "
        "tools that every row shares, else `names`.",
    )
    date_in_prompt: Annotated[bool | None, _GENERATE_AND_TRAIN] = Field(
        default=None,
        description="Prepend the current date to the first user message. By default, enabled if "
        "a tool takes a formatted date.",
    )
    system: Annotated[Path | None, Invalidates(("generate", "train"), by_content=True)] = Field(
        default=None,
        description="Text file with your application's system prompt, used for every "
        "conversation that has no system message.",
    )

    # LoRA and loss
    starter: Annotated[str | None, Invalidates(("train",), omit_default=True)] = Field(
        default=None,
        description="LoRA adapter to start from: a directory, `smollm2-135m` (built in) or `none`. "
        "Overriding the model, `lora_r` or `lora_target_modules` on the command line clears it.",
    )
    lora_r: Annotated[PositiveInt, _TRAIN] = Field(
        default=16, description="Rank of the LoRA update matrices."
    )
    lora_alpha: Annotated[PositiveInt, _TRAIN] = Field(
        default=32, description="LoRA scaling: the update is multiplied by `lora_alpha / lora_r`."
    )
    lora_dropout: Annotated[float, _TRAIN] = Field(
        default=0,
        ge=0,
        lt=1,
        description="Dropout probability of the LoRA inputs. Above 0, gradients with and without "
        "`shared_prefix` differ, and CUDA graphs are not used.",
    )
    lora_target_modules: Annotated[list[str] | str | None, _TRAIN] = Field(
        default=None,
        description="Modules to adapt, as in PEFT; by default the attention and MLP projections "
        "of the text decoder. Other modules cause a warning, because vLLM may not load them.",
    )
    max_length: Annotated[PositiveInt | None, _TRAIN] = Field(
        default=None,
        description="Maximum number of tokens in a row; by default the model's context length. "
        "A longer row is an error and is never truncated.",
    )
    shared_prefix: Annotated[bool, _TRAIN] = Field(
        default=True,
        description="Compute the prefix that the rows of a batch share (system prompt and tool "
        "list) once per batch. `false` runs the standard padded forward pass, with the same loss.",
    )
    distillation_weight: Annotated[float, _TRAIN] = Field(
        default=1.0,
        ge=0,
        description="Weight of the distillation loss, which keeps the model's token distribution "
        "on general questions close to the base model's. See `base_replies`.",
    )

    # Evaluation
    cases: Annotated[Path | None, Invalidates(("eval",), by_content=True)] = Field(
        default=None,
        description="Evaluation cases, in any dataset or sheet format. By default, the held-out "
        "imported conversations or else the generated test set.",
    )
    grammar: Annotated[bool, _EVAL] = Field(
        default=True,
        description="Use constrained decoding, with the grammar of the call format and the tool "
        "schemas, in evaluation, mining and serving.",
    )
    full_eval: Annotated[bool, _EVAL] = Field(
        default=True,
        description="Run the full evaluation, which adds a search for the base model's best "
        "prompt, a grammar ablation and a forgetting check.",
    )

    _source_file: Path | None = None

    @field_validator("only", mode="before")
    @classmethod
    def _split_patterns(cls, value: Any) -> Any:
        return split_patterns(value) if isinstance(value, str | list) else value

    @field_validator("mix")
    @classmethod
    def _check_mix_total(cls, mix: dict[RowKind, float]) -> dict[RowKind, float]:
        if sum(mix.values()) > 1 + 1e-9:
            raise ValueError(f"the ratios add up to {sum(mix.values()):g}, which is more than 1")
        return mix

    @field_validator("data")
    @classmethod
    def _check_data_sources(cls, sources: tuple[str, ...]) -> tuple[str, ...]:
        if not all(source.strip() for source in sources):
            raise ValueError("a source is blank; name a file or a Hub dataset")
        return sources

    @field_validator("starter")
    @classmethod
    def _normalize_starter(cls, name: str | None) -> str | None:
        return None if name == "none" else name

    @field_validator("format")
    @classmethod
    def _normalize_format(cls, name: str) -> str:
        name = name.strip().lower()
        return name if name == NATIVE else get_call_format(name).name

    @field_validator("format_version")
    @classmethod
    def _check_format_version(cls, version: int) -> int:
        if version != FORMAT_VERSION:
            raise ValueError(
                f"version {version} is not supported (expected {FORMAT_VERSION}); upgrade tooltune"
            )
        return version

    @model_validator(mode="after")
    def _check_extra_keys(self) -> Self:
        if self.model_extra:
            # Imported late: it takes seconds, and most recipes have no extra keys.
            from trl import SFTConfig

            allowed = {field.name for field in dataclasses.fields(SFTConfig) if field.init}
            allowed -= _UNSUPPORTED_TRL_OPTIONS
            for key in self.model_extra.keys() - allowed:
                if key in _UNSUPPORTED_TRL_OPTIONS:
                    raise ValueError(f"{key!r} is an option of TRL that a recipe cannot set")
                suggestion = format_suggestion(key, {*Recipe.model_fields, *allowed})
                raise ValueError(f"unknown key {key!r}{suggestion}")
        return self

    def is_loaded_from(self, path: Path) -> bool:
        """Return whether `load_recipe` read this recipe from the file `path`."""
        return self._source_file == path.resolve()

    def read_system_prompt(self) -> str | None:
        """Return the text of the `system` file, if any. Raises InputError if it is unreadable."""
        return read_system_prompt(self.system) if self.system else None

    def get_trainer_options(self) -> dict[str, Any]:
        """Return the keys and values to pass to TRL's `SFTConfig`, extra keys included."""
        return self.model_dump(include={*TrainerOptions.model_fields, *(self.model_extra or ())})

    def get_stage_inputs(self, stage: Literal["generate", "train"]) -> dict[str, Any]:
        """Return the JSON values that belong in the fingerprint of `stage`.

        The caller adds the digests for the fields that are declared `by_content`. Evaluation has
        no fingerprint: its settings are compared with those in `summary.json`.
        """
        non_default_keys = self.model_dump(exclude_defaults=True).keys()
        return {
            key: value
            for key, value in self.model_dump(mode="json").items()
            if stage in (rule := get_invalidation(key)).stages
            and not rule.by_content
            and (key in non_default_keys or not rule.omit_default)
            and (rule.requires is None or getattr(self, rule.requires))
        }


def get_invalidation(key: str) -> Invalidates:
    """Return the `Invalidates` annotation of `key`, a recipe field or an `SFTConfig` option."""
    if key not in Recipe.model_fields:
        return _NO_STAGE if key in _TRL_LOGGING_OPTIONS else _TRAIN
    [rule] = (item for item in Recipe.model_fields[key].metadata if isinstance(item, Invalidates))
    return rule


def format_recipe_help() -> str:
    """Return every recipe key with its default and its description, wrapped for a terminal."""
    lines = ["Recipe keys (set in the YAML file, or overridden with --KEY VALUE):"]
    indent = " " * 6
    for key, field in Recipe.model_fields.items():
        default = field.default if isinstance(field.default, str) else to_json(field.default)
        lines.append(f"  {key} (default: {default})")
        lines += textwrap.wrap(
            field.description or "", _HELP_WIDTH, initial_indent=indent, subsequent_indent=indent
        )
    lines += [
        "",
        "Other options of TRL's SFTConfig are passed through, except those that",
        "would override the tokenization, loss mask, loss or precision, such as",
        "packing and fp16.",
    ]
    return "\n".join(lines)


def list_builtin_recipes() -> dict[str, Path]:
    """Return the paths of the recipes that are installed with the package, by name."""
    directory = Path(str(files("tooltune.recipes")))
    return {path.stem: path for path in sorted(directory.glob("*.yaml"))}


def find_starter(name: str) -> Path:
    """Return the directory of the starter adapter `name`, or raise InputError if there is none."""
    builtin = Path(str(files("tooltune.recipes"))) / "starters"
    # Joining an absolute path replaces `builtin`.
    if not (builtin / name).is_dir():
        names = ", ".join(sorted(path.name for path in builtin.iterdir()))
        raise InputError(f"starter {name!r} is neither a directory nor a built-in one ({names})")
    return builtin / name


def load_recipe(name: str | Path | None, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """Read and validate a recipe.

    Args:
        name: The path of a YAML file, the name of a built-in recipe, or None for the defaults.
            Relative paths in the file are resolved against the file's directory.
        overrides: Values that replace the file's; None values are ignored. Relative paths are
            resolved against the working directory. A different model clears `model_revision`,
            and a `format` that only the earlier model's template renders.
            An adapter of a different shape clears `starter`.

    Raises:
        InputError: The file is missing or malformed, or a key or value is invalid.
    """
    file_values: dict[str, Any] = {}
    if name is not None:
        recover_directory(Path(name).parent)
    path = None if name is None else _find_recipe_file(name)
    if path:
        document = read_yaml(path)
        with add_error_context(path):
            if not isinstance(document, dict):
                raise InputError("expected a YAML mapping, with one `key: value` on each line")
            file_values = _resolve_paths(document, path.parent)
            Recipe.model_validate(file_values)
    override_values = _resolve_paths(
        {key: value for key, value in (overrides or {}).items() if value is not None}, Path()
    )
    current_values = Recipe().model_dump() | file_values
    changed = {key for key, value in override_values.items() if value != current_values.get(key)}
    if "model_name_or_path" in changed:
        file_values.pop("model_revision", None)
        if file_values.get("format") in NATIVE_FORMATS:
            del file_values["format"]
    if changed & {"model_name_or_path", "lora_r", "lora_target_modules"}:
        file_values.pop("starter", None)
    with add_error_context("command line"):
        recipe = Recipe.model_validate(file_values | override_values)
    recipe._source_file = path and path.resolve()
    return recipe


def _find_recipe_file(name: str | Path) -> Path:
    builtin_recipes = list_builtin_recipes()
    if str(name) in builtin_recipes and not Path(name).is_file():
        return builtin_recipes[str(name)]
    if not Path(name).exists():
        raise InputError(
            f"{name}: no such recipe file; the built-in recipes are {', '.join(builtin_recipes)}"
        )
    return Path(name)


def _resolve_paths(values: dict[str, Any], base_directory: Path) -> dict[str, Any]:
    """Return a copy of `values` with every path made absolute against `base_directory`."""
    resolved = dict(values)
    for key in (*_PATH_KEYS, "model_name_or_path", "writer", "starter"):
        if isinstance(values.get(key), str | Path):
            path = (base_directory / Path(values[key]).expanduser()).resolve()
            if key in _PATH_KEYS or path.is_dir():
                resolved[key] = str(path)
    if "data" in values:
        sources = values["data"] or []
        resolved["data"] = [
            resolve_data_source(str(source), base_directory)
            if isinstance(source, str | Path)
            else source
            for source in (sources if isinstance(sources, list | tuple) else [sources])
        ]
    return resolved
