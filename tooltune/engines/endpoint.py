"""Endpoint configuration for OpenAI-compatible servers: base URL, API key and timeouts."""

import os
from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit

from tooltune.errors import InputError

# A shorter key is a placeholder such as "EMPTY", and redacting it would corrupt responses.
_MIN_SECRET_LENGTH = 8


@dataclass(frozen=True)
class EndpointOptionNames:
    """The options through which a user configures an endpoint, for use in error messages.

    Attributes:
        server_label: What messages call the server, such as "teacher".
        url_option: The option that sets the URL.
        model_option: The option that sets the model name.
        key_variable: The environment variable that holds the API key.
        timeout_variable: The environment variable that sets the request timeout, if there is one.
    """

    server_label: str
    url_option: str
    model_option: str
    key_variable: str
    timeout_variable: str = ""


@dataclass(frozen=True)
class EndpointConfig:
    """A validated base URL and the API key that may be sent to it. See `parse_endpoint`."""

    url: str
    host: str
    api_key: str = field(repr=False)
    option_names: EndpointOptionNames

    def __str__(self) -> str:
        return f"the {self.option_names.server_label} at {self.host}"

    @property
    def is_loopback(self) -> bool:
        """Whether `host` is `localhost` or a loopback IP address."""
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def redact_api_key(self, text: str) -> str:
        """Return `text` with the API key masked, because servers may echo a request's headers."""
        is_secret = len(self.api_key) >= _MIN_SECRET_LENGTH
        return text.replace(self.api_key, "***") if is_secret else text


def parse_endpoint(
    url: str, option_names: EndpointOptionNames, api_key: str | None = None
) -> EndpointConfig:
    """Validate a server's URL and resolve its API key.

    Args:
        url: The base URL. An empty path becomes `/v1`, and `/chat/completions` is stripped.
        option_names: The names to use in error messages.
        api_key: Defaults to the environment variable `option_names.key_variable`. If it is empty,
            `OPENAI_API_KEY` is used, but only for `https://api.openai.com`.

    Raises:
        InputError: The URL is malformed or contains credentials, or the key is not printable
            ASCII. The message never quotes the URL, which may contain a secret.
    """
    option = option_names.url_option
    try:
        parts = urlsplit(url := url.strip())
        is_valid = parts.scheme in ("http", "https") and parts.port != 0 and url.isprintable()
    except ValueError:
        is_valid = False
    if not is_valid or not parts.hostname:
        raise InputError(f"{option}: expected a URL such as http://localhost:11434/v1")
    if api_key is None:
        api_key = os.environ.get(option_names.key_variable, "")
    api_key = api_key.strip()
    if not api_key and (parts.scheme, parts.hostname) == ("https", "api.openai.com"):
        api_key = os.environ.get("OPENAI_API_KEY", "").strip()
    if not (api_key.isascii() and api_key.isprintable()):
        raise InputError(f"{option}: the API key must be printable ASCII to fit an HTTP header")
    path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
    base_url = f"{parts.scheme}://{parts.netloc}{path}"
    endpoint = EndpointConfig(base_url, parts.hostname, api_key, option_names)
    if "@" in url or parts.query or parts.fragment or endpoint.redact_api_key(url) != url:
        raise InputError(
            f"{option}: the URL is logged and stored, so it may contain no key, password or "
            f"query; put the API key in {option_names.key_variable}"
        )
    return endpoint


def read_timeout_seconds(variable: str, default_seconds: float) -> float:
    """Return the timeout in the environment variable `variable`, or `default_seconds` if unset.

    Raises:
        InputError: The value is not a positive number.
    """
    value = os.environ.get(variable) or default_seconds
    try:
        if (seconds := float(value)) > 0:
            return seconds
    except ValueError:
        pass
    raise InputError(f"{variable}: expected a positive number of seconds, got {value!r}")
