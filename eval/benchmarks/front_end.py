"""API server overhead: round-trip latency with a zero-latency stub engine.

python -m eval.benchmarks.front_end RUN [--requests 500]
"""

import http.client
import itertools
import json
import statistics
import time
from collections.abc import AsyncGenerator
from pathlib import Path
from typing import cast
from urllib.parse import urlsplit

import cyclopts

from eval.benchmarks.load import run_python_server
from tooltune.engines.engine import Engine, Request
from tooltune.runs.cases import split_conversation
from tooltune.runs.rows import Row, tokenize_prompt_and_reply
from tooltune.runs.trained import TrainedRun
from tooltune.serve.app import create_app
from tooltune.serve.server import bind_socket, create_http_server, get_base_url

app = cyclopts.App()


def _load_test_rows(run: TrainedRun) -> list[Row]:
    """Return the test rows, each truncated to end with the reply that evaluation scores."""
    return [
        Row(row.messages[: len(split_conversation(row.messages)[0]) + 1], row.kind)
        for row, _ in run.directory.load_split("test").values()
    ]


class _StubEngine:
    """Streams the expected replies in order, one token at a time."""

    context = 2**15

    def __init__(self, run: TrainedRun) -> None:
        replies = [
            tokenize_prompt_and_reply(row, run.tools, run.renderer)[1]
            for row in _load_test_rows(run)
        ]
        self._replies = itertools.cycle(replies)

    async def stream(self, request: Request, *, tuned: bool) -> AsyncGenerator[list[int], None]:
        for token in next(self._replies):
            yield [token]


@app.command(show=False)
def serve_stub(run: Path) -> None:
    """Serve `run` over the stub engine, and print the URL."""
    engine = cast(Engine, _StubEngine(TrainedRun.open(run)))
    # The run is opened again, so that the server's renderer starts with empty caches.
    api = create_app(TrainedRun.open(run), engine, failure_log=False)
    with bind_socket("127.0.0.1", 0) as listener:
        listener.listen()
        print(get_base_url(listener), flush=True)
        create_http_server(lambda: api).run([listener])


@app.default
def main(run: Path, *, requests: int = 500) -> None:
    """Send the run's test requests sequentially, each with all of its tools.

    Args:
        run: A trained run.
        requests: The number of non-streamed requests, and also of streamed requests.
    """
    trained = TrainedRun.open(run)
    tools, rows = (
        [tool.to_openai() for tool in trained.tools],
        itertools.cycle(_load_test_rows(trained)),
    )
    with run_python_server("-m", "eval.benchmarks.front_end", "serve-stub", run) as (url, _):
        connection = http.client.HTTPConnection(urlsplit(url).netloc)
        for stream in (False, True):
            latencies_ms = []
            for row in itertools.islice(rows, requests):
                messages = [message.to_openai() for message in row.messages[:-1]]
                request = {"model": "tuned", "messages": messages, "tools": tools, "stream": stream}
                body, start = json.dumps(request).encode(), time.perf_counter()
                connection.request("POST", "/v1/chat/completions", body)
                response = connection.getresponse().read()
                latencies_ms.append(1000 * (time.perf_counter() - start))
                assert b"finish_reason" in response and b"call_error" not in response, response
            percentiles = statistics.quantiles(latencies_ms, n=100)
            mode = "Streamed" if stream else "Non-streamed"
            print(
                f"{mode}, {len(tools)} tools: first {latencies_ms[0]:.1f} ms, "
                f"median {percentiles[49]:.2f} ms, p99 {percentiles[98]:.2f} ms"
            )
        connection.close()


if __name__ == "__main__":
    app()
