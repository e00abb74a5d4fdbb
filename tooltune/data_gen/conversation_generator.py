"""Samples scenarios in the proportions of the recipe's `mix`, and generates a row for each."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from random import Random
from typing import Any
from zlib import crc32

from tooltune.data_gen.argument_sampler import sample_date
from tooltune.data_gen.compiled_phrasebook import CompiledPhrasebook
from tooltune.data_gen.conversation_builder import ConversationBuilder
from tooltune.data_gen.languages.base import GenerationContext, Language
from tooltune.data_gen.phrasebook import Phrasebook
from tooltune.data_gen.scenarios import GENERAL_QUESTION, SCENARIOS, Scenario, compute_kind_ratios
from tooltune.data_gen.scenarios.clarification import lacks_incomplete_requests
from tooltune.data_gen.templates import Segment
from tooltune.data_gen.toolset_sampler import ToolsetVariantSampler
from tooltune.errors import InputError
from tooltune.runs.recipe import Recipe
from tooltune.runs.rows import Row
from tooltune.tools.tool import Tool

# A phrasebook with a ratio of 0 is still the fallback for a kind that the other cannot generate.
_MIN_PHRASEBOOK_RATIO = 1e-9


@dataclass(frozen=True)
class ScenarioInstance:
    """A scenario bound to one subject. Any number of rows can be generated from it.

    Attributes:
        kind: The `kind` of the generated rows.
        scenario: The scenario that builds the conversation.
        subject: An item from `scenario.list_subjects`, such as one tool's call sampler.
        phrasebook: The phrasebook that `subject` belongs to.
    """

    kind: str
    scenario: Scenario
    subject: Any
    phrasebook: CompiledPhrasebook


class _WeightedSampler[Item]:
    def __init__(self, weighted_items: Sequence[tuple[Item, float]]) -> None:
        self.items = [item for item, weight in weighted_items if weight > 0]
        self._cumulative_weights = list(
            accumulate(weight for _, weight in weighted_items if weight > 0)
        )

    def sample(self, rng: Random) -> Item:
        weights = self._cumulative_weights
        return self.items[bisect(weights, rng.random() * weights[-1])]


class ConversationGenerator:
    """Generates rows for `tools` from `phrasebook`, in `language`, as `recipe` configures.

    Attributes:
        toolset_sampler: Holds the toolsets that the generated rows reference by name.

    Raises:
        InputError: The phrasebook does not compile, or the tools support no kind in `mix`.
    """

    def __init__(
        self, tools: Sequence[Tool], phrasebook: Phrasebook, language: Language, recipe: Recipe
    ) -> None:
        self._language, self._include_date = language, bool(recipe.date_in_prompt)
        self._follows_request_order = recipe.argument_order == "request"
        # A model that sees no list cannot tell its variants apart.
        variant_count = 0 if recipe.tool_listing == "none" else recipe.tool_variants
        self.toolset_sampler = ToolsetVariantSampler(
            tools, variant_count, recipe.tools_per_row, recipe.seed
        )
        compiled = CompiledPhrasebook(tools, phrasebook, language)
        phrasebooks = [(compiled, 1 - phrasebook.schema_share)]
        # If every request template contains a required argument, clarification rows need the
        # templates that are derived from the schemas.
        if phrasebook.schema_share or lacks_incomplete_requests(compiled):
            from_schemas = _compile_schema_phrasebook(tools, phrasebook, language)
            phrasebooks.append((from_schemas, phrasebook.schema_share))
        self._scenarios = _WeightedSampler(
            [
                (instance, ratio * weight)
                for kind, ratio in compute_kind_ratios(recipe.mix, compiled).items()
                for instance, weight in _list_instances(kind, SCENARIOS[kind], phrasebooks)
            ]
        )
        self._general_questions = _WeightedSampler(
            _list_instances("general", GENERAL_QUESTION, phrasebooks)
        )
        if not self._scenarios.items:
            raise InputError(
                "mix: no kind with a ratio above 0 can be generated for these tools; "
                "add another kind, such as `single`"
            )

    def sample_scenario(self, rng: Random) -> ScenarioInstance:
        """Sample a scenario instance with `rng`, in the proportions of the recipe's `mix`."""
        return self._scenarios.sample(rng)

    def sample_general_question(self, rng: Random) -> ScenarioInstance | None:
        """Sample with `rng` an instance whose row has no reply, or return None if none exists."""
        return self._general_questions.sample(rng) if self._general_questions.items else None

    def generate_row(
        self, instance: ScenarioInstance, rng: Random, value_rng: Random | None = None
    ) -> Row | None:
        """Generate one conversation.

        Args:
            instance: The scenario and its subject.
            rng: Samples the structure and the templates.
            value_rng: Samples the argument values. Defaults to `rng`.

        Returns:
            The row, or None if the sampled values or the toolsets do not fit the scenario. Another
            attempt may succeed.

        Raises:
            InputError: No valid call to a tool could be sampled.
        """
        anchor_date = sample_date(rng)
        today = anchor_date if self._include_date else None
        is_casual = rng.random() < self._language.casual_ratio
        context = GenerationContext(
            self._language, rng, value_rng or rng, is_casual, today, anchor_date
        )
        builder = ConversationBuilder(instance.phrasebook, context, self._follows_request_order)
        if not instance.scenario.build(builder, instance.subject):
            return None
        toolset = self.toolset_sampler.sample(builder.required_tools, builder.excluded_tool, rng)
        if toolset is None:
            return None
        family = _hash_template_family(builder.opening)
        return Row(tuple(builder.messages), instance.kind, toolset, today, family)


def _compile_schema_phrasebook(
    tools: Sequence[Tool], phrasebook: Phrasebook, language: Language
) -> CompiledPhrasebook:
    """Compile the schema-derived request templates, with the result samples of `phrasebook`."""
    from_schemas = language.build_schema_phrasebook(tools, "")
    # Negative examples come only from `phrasebook`, which may reflect the app's own rules.
    entries = {
        name: entry.model_copy(
            update={"near_misses": (), "results": phrasebook.tools[name].results}
        )
        for name, entry in from_schemas.tools.items()
    }
    from_schemas = from_schemas.model_copy(update={"tools": entries, "no_calls": ()})
    return CompiledPhrasebook(tools, from_schemas, language)


def _list_instances(
    kind: str, scenario: Scenario, phrasebooks: Sequence[tuple[CompiledPhrasebook, float]]
) -> list[tuple[ScenarioInstance, float]]:
    """List the instances of `scenario` with weights that sum to 1. The list may be empty."""
    weighted = []
    for phrasebook, ratio in phrasebooks:
        subjects = scenario.list_subjects(phrasebook)
        total = sum(weight for _, weight in subjects)
        ratio = max(ratio, _MIN_PHRASEBOOK_RATIO)
        weighted += [
            (ScenarioInstance(kind, scenario, subject, phrasebook), ratio * weight / total)
            for subject, weight in subjects
        ]
    total = sum(weight for _, weight in weighted)
    return [(instance, weight / total) for instance, weight in weighted]


def _hash_template_family(opening: Sequence[Segment]) -> str:
    """Hash the first request with its argument values masked, ignoring case and punctuation."""
    masked = "".join([s if isinstance(s, str) else f"_{s.name}_" for s in opening])
    return f"{crc32(masked.lower().encode().translate(None, b' ,.?!')):08x}"
