"""Exceptions that the user can act on, and helpers for their messages.

The CLI prints these as one line, without a traceback. Any other exception is a bug.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec

# Not from `pydantic`: once that is imported, cyclopts loads all of it, which slows short commands.
from pydantic_core import ValidationError


class InputError(ValueError):
    """An invalid file, option or request. The message has the location and the cause.

    The CLI exits with status 2.
    """


class StageError(RuntimeError):
    """A stage failed although its input was valid. The CLI exits with status 1."""


def format_suggestion(word: str, known: Iterable[str]) -> str:
    """Return " (did you mean ...?)" with the closest match to `word` in `known`, or ""."""
    matches = get_close_matches(word, list(known), n=1)
    return f" (did you mean {matches[0]!r}?)" if matches else ""


def require_extra(extra: str, module: str, needed_by: str) -> None:
    """Check that an optional dependency is installed, without importing it.

    Args:
        extra: The package extra that installs it.
        module: Its import name.
        needed_by: The command or option that needs it, for the error message.

    Raises:
        InputError: The module is not installed.
    """
    if find_spec(module) is None:
        raise InputError(
            f"{needed_by} needs {module}: add the `{extra}` extra, as in "
            f"`pip install -e '.[{extra}]'`"
        )


def format_validation_error(error: ValidationError) -> str:
    """Return the first problem in the pydantic `error` as one line, "field.path: message"."""
    details = error.errors()[0]
    field_path = ".".join(str(part) for part in details["loc"])
    message = details["msg"].removeprefix("Value error, ")
    return f"{field_path}: {message}" if field_path else message


@contextmanager
def add_error_context(location: object) -> Iterator[None]:
    """Prefix the message of an input error in the block with `location`, such as a path or line.

    Raises:
        InputError: The block raised InputError, pydantic's ValidationError or RecursionError.
    """
    try:
        yield
    except InputError as error:
        raise InputError(f"{location}: {error}") from None
    except ValidationError as error:
        raise InputError(f"{location}: {format_validation_error(error)}") from None
    except RecursionError:
        raise InputError(f"{location}: nested too deeply") from None
