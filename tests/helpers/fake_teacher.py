"""A scriptable OpenAI-compatible server on loopback, for tests of the teacher and other clients."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tooltune.storage.yaml_io import to_yaml

WATER_TOOL, FROST_TOOL = "water_plants", "get_frost_warning"
TOOL_ENTRIES = {
    WATER_TOOL: {
        "lists": {"drench": ["drench", "douse"]},
        "requests": ["<drench> the {bed}", "<drench> [my] {bed} now", "time to <drench> things"],
        "parameters": {
            "bed": {"values": ["herbs", "roses", {"value": "vegetables", "say": "veggies"}]},
            "minutes": {"values": [{"between": [1, 60]}], "phrases": ["for {} minutes"]},
        },
        "results": [{"returns": {"litres": 12}, "answers": ["That took {litres} litres."]}],
    },
    FROST_TOOL: {
        "requests": ["any rime in {city}", "is rime coming [to {city}]", "{city} rime outlook"],
        "parameters": {"city": {"values": ["<town>", "Tromso"]}},
        "near_misses": [{"requests": ["defrost my freezer"], "replies": ["<declined>"]}],
    },
}
HANG = object()
"""A reply that makes the server send nothing until it shuts down."""

_CHARACTERS_PER_TOKEN = 3


@dataclass
class RawResponse:
    """An HTTP response that is sent verbatim."""

    status: int
    body: str = ""
    headers: dict = field(default_factory=dict)


@dataclass
class RecordedRequest:
    """A chat completion request, and the tokens that it and its reply used."""

    body: dict
    headers: dict
    token_count: int = 0

    @property
    def text(self):
        """The content of the last message."""
        return self.body["messages"][-1]["content"]

    @property
    def tool_name(self):
        """The tool in a phrasebook prompt, or None for a paraphrase prompt."""
        match = re.search(r'^\{"name": "(.+?)"', self.text, re.MULTILINE)
        return match and match[1]

    @property
    def numbered_turns(self):
        """The number and text of each turn in a paraphrase prompt."""
        return re.findall(r"^(\d+)\. (.*?)(?: \| keep: .*)?$", self.text, re.MULTILINE)


def make_phrasebook_yaml(tool_name, entry=None):
    """Return a phrasebook that has `entry`, or a valid default, for `tool_name`."""
    return to_yaml({"language": "en", "tools": {tool_name: entry or TOOL_ENTRIES[tool_name]}})


def make_valid_reply(request):
    """Return a valid reply to a phrasebook or paraphrase `request`."""
    if request.tool_name:
        return f"Here you are:\n\n```yaml\n{make_phrasebook_yaml(request.tool_name)}```\nEnjoy!"
    return "\n".join(f"{number}. Prithee, {text}" for number, text in request.numbered_turns)


def script_replies(tool_name, *replies):
    """Return a reply function that gives `replies` in order for `tool_name`, then valid ones."""
    pending = list(replies)

    def get_reply(request):
        is_scripted = pending and request.tool_name == tool_name
        return pending.pop(0) if is_scripted else make_valid_reply(request)

    return get_reply


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.model_list_count += 1
        models = [{"id": model} for model in self.server.models]
        self._send_response(RawResponse(200, json.dumps({"data": models})))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = RecordedRequest(body, headers)
        self.server.requests.append(request)
        reply = self.server.reply(request)
        if reply is HANG:
            self.server.shutdown_event.wait()
        elif isinstance(reply, RawResponse):
            self._send_response(reply)
        else:
            self._send_response(self._build_completion(request, reply))

    def _build_completion(self, request, reply):
        max_tokens = request.body.get("max_tokens") or request.body["max_completion_tokens"]
        text = reply[: _CHARACTERS_PER_TOKEN * max_tokens]
        request.token_count = (len(request.text) + len(text)) // _CHARACTERS_PER_TOKEN
        choice = {
            "message": {"role": "assistant", "content": text},
            "finish_reason": "stop" if text == reply else "length",
        }
        completion = {"choices": [choice]}
        if self.server.reports_usage:
            completion["usage"] = {"total_tokens": request.token_count}
        return RawResponse(200, json.dumps(completion))

    def _send_response(self, response):
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in {"Content-Type": "application/json", **response.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def run_fake_teacher(reply=make_valid_reply):
    """Run the server in a background thread.

    Args:
        reply: Maps a `RecordedRequest` to completion text, a `RawResponse` or `HANG`.

    Yields:
        The server. Tests read `url`, `requests` and `model_list_count`, and may set `reply`,
        `models` and `reports_usage`.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.reply, server.models, server.reports_usage = reply, ["sage"], True
        server.requests, server.model_list_count = [], 0
        server.shutdown_event = threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown_event.set()
            server.shutdown()
