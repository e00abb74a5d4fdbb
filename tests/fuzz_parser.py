"""Coverage-guided fuzzing of one call format's parser. Requires `pip install atheris`.

python -m tests.fuzz_parser FORMAT -max_total_time=600 -timeout=2
"""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["tooltune"]):
    from tooltune import ReplyParser, parse

from tests.helpers.parser_cases import INVALID_OUTPUTS, TOOLS, VALID_OUTPUTS


def check_invariants(format, data):
    """Parse the bytes `data`, whose first byte selects the chunk size, complete and streamed."""
    chunk_size, text = data[0] % 9 + 1 if data else 1, data[1:].decode(errors="ignore")
    reply = parse(text, format=format, tools=TOOLS)
    parser = ReplyParser(format=format, tools=TOOLS)
    chunks = (text[start : start + chunk_size] for start in range(0, len(text), chunk_size))
    streamed = "".join(map(parser.feed, chunks))
    assert parser.finish() == reply
    assert (reply.content or "").startswith(streamed)
    assert not (reply.error and reply.calls)
    # Accepted arguments must be serializable as strict JSON in UTF-8.
    arguments = [call.arguments for call in reply.calls]
    json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()


def main(format, *options):
    with tempfile.TemporaryDirectory() as corpus:
        for index, (_, text, *_) in enumerate(VALID_OUTPUTS + INVALID_OUTPUTS):
            (Path(corpus) / str(index)).write_bytes(b"\0" + text[:500].encode())
        atheris.Setup([sys.argv[0], corpus, *options], lambda data: check_invariants(format, data))
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
