"""Properties of the template language."""

from random import Random

from hypothesis import given
from hypothesis import strategies as st

from tooltune import InputError
from tooltune.data_gen.templates import TemplateCompiler, escape_template, join_segments


@given(st.text())
def test_escaped_text_renders_literally(text):
    assert TemplateCompiler({}).compile([escape_template(text)]).sample_text(Random(0)) == " ".join(
        text.split()
    )


@given(st.text("()[]<>{}|\\ax ", max_size=14))
def test_template_is_rejected_or_renders_each_argument_at_most_once(template):
    try:
        compiled = TemplateCompiler({"a": ["[{x}]"]}).compile([template], default_slot="x")
    except InputError as error:
        assert "template" in str(error)
    else:
        pending = {"x": "VALUE"}
        assert join_segments(compiled.sample_segments(Random(0), pending)).count(
            "VALUE"
        ) == 1 - len(pending)
