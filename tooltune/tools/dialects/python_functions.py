"""Typed Python functions, and classes such as pydantic models. Pydantic writes the schemas."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import docstring_parser
from pydantic import BaseModel, Field, TypeAdapter, create_model
from pydantic.json_schema import GenerateJsonSchema

from tooltune.errors import InputError, add_error_context
from tooltune.storage.json_io import to_json
from tooltune.tools.dialects.base import ToolDeclaration
from tooltune.tools.schema.traversal import Schema, map_child_schemas


class _QuietSchema(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012


def declare_function(function: Callable[..., Any]) -> ToolDeclaration:
    name = getattr(function, "__name__", "")
    if not name.isidentifier():
        raise InputError(f"{function!r} has no name to call it by; define it with `def`")
    readers = partial(build_parameter_schema, function), partial(_output_of, function)
    return ToolDeclaration(name, get_docstring_summary(function.__doc__), *readers)


def get_docstring_summary(docstring: str | None) -> str:
    """A docstring without its sections on parameters, results and errors."""
    return (docstring_parser.parse(docstring or "").description or "").strip()


def build_parameter_schema(function: Callable[..., Any]) -> Schema:
    with translate_python_errors():
        model = function if isinstance(function, type) else _model_of(function)
        schema = _untitled(TypeAdapter(model).json_schema(schema_generator=_QuietSchema))
    schema.pop("description", None)
    for each in docstring_parser.parse(function.__doc__ or "").params:
        if each.description and each.arg_name in schema.get("properties", ()):
            described = schema["properties"][each.arg_name]
            described.setdefault("description", " ".join(each.description.split()))
    return dict(schema)


def make_function_caller(function: Callable[..., Any]) -> Callable[[dict[str, Any]], Any]:
    """Takes a call's JSON arguments, and passes them as the dates, enums or models it wants."""
    with translate_python_errors():
        model, signature = _model_of(function), _get_signature(function)
    names = {field: str(info.alias) for field, info in model.model_fields.items()}

    def call(arguments: dict[str, Any]) -> Any:
        with add_error_context(function.__name__):
            typed = model.model_validate_json(to_json(arguments))
        bound = signature.bind_partial()
        bound.arguments.update({names[field]: value for field, value in typed})
        # Passed on, for the function to take as **kwargs or to refuse.
        undeclared = {key: arguments[key] for key in arguments if key not in bound.arguments}
        return function(*bound.args, **bound.kwargs, **undeclared)

    return call


def _get_signature(function: Callable[..., Any]) -> inspect.Signature:
    """An annotation may name a type that is imported only under `TYPE_CHECKING`."""
    if sys.version_info < (3, 14):
        return inspect.signature(function)
    from annotationlib import Format

    return inspect.signature(function, annotation_format=Format.FORWARDREF)


def _output_of(function: Callable[..., Any]) -> Schema | None:
    if isinstance(function, type):
        return None
    with translate_python_errors():
        written = _get_signature(function).return_annotation
        result = inspect.Parameter("result", inspect.Parameter.KEYWORD_ONLY, annotation=written)
        hint = _hint(result, getattr(inspect.unwrap(function), "__globals__", {}))
        return TypeAdapter(hint).json_schema(mode="serialization", schema_generator=_QuietSchema)


def _model_of(function: Callable[..., Any]) -> type[BaseModel]:
    names = getattr(inspect.unwrap(function), "__globals__", {})
    fields: dict[str, Any] = {}
    for name, parameter in _get_signature(function).parameters.items():
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            with add_error_context(f"parameter {name!r}"), translate_python_errors():
                hint = _hint(parameter, names)
                TypeAdapter(hint).json_schema(schema_generator=_QuietSchema)
            default = ... if parameter.default is parameter.empty else parameter.default
            # Under an alias, since a model reserves names such as `schema` and `_id`.
            fields[f"field_{len(fields)}"] = (Annotated[hint, Field(alias=name)], default)
    return create_model("Parameters", __module__=function.__module__, **fields)


def _hint(parameter: inspect.Parameter, names: dict[str, Any]) -> Any:
    """One at a time, so that the return type need not be importable."""
    written = Any if parameter.annotation is parameter.empty else parameter.annotation
    holder = SimpleNamespace(__annotations__={"hint": written})
    hint = get_type_hints(holder, names, {}, include_extras=True)["hint"]
    metadata = get_args(hint)[1:] if get_origin(hint) is Annotated else ()
    texts = [each for each in metadata if isinstance(each, str)]
    return Annotated[hint, Field(description=" ".join(texts))] if texts else hint


def _untitled(schema: Any) -> Any:
    """Pydantic's titles repeat the names, and would only lengthen the prompt."""
    if not isinstance(schema, dict):
        return schema
    return map_child_schemas({key: schema[key] for key in schema if key != "title"}, _untitled)


@contextmanager
def translate_python_errors() -> Iterator[None]:
    """Evaluating the user's annotations can raise anything, and it is their input at fault."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0].partition(". Set `arbitrary_types")[0]
        raise InputError(f"{type(error).__name__}: {cause}") from None
