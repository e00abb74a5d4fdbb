"""Template extraction from, and data augmentation of, the user's own example conversations."""

from tooltune.data_gen.examples.augmentation import ValueAugmenter, augment_conversation
from tooltune.data_gen.examples.template_extraction import ExampleCounts, add_examples

__all__ = ["ExampleCounts", "ValueAugmenter", "add_examples", "augment_conversation"]
