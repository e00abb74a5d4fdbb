"""Run in vLLM's interpreter: parses `vllm serve` arguments, and tests replies on a grammar.

Reads {"arguments", "grammar", "replies"} from stdin. The last line of stdout is a JSON array with,
for each reply, the number of leading tokens that vLLM's bitmask allowed.
"""

import json
import sys

from vllm.engine.arg_utils import AsyncEngineArgs
from vllm.tokenizers import cached_tokenizer_from_config
from vllm.utils.argparse_utils import FlexibleArgumentParser
from vllm.v1.structured_output.backend_guidance import GuidanceBackend
from vllm.v1.structured_output.backend_types import StructuredOutputOptions
from vllm.v1.structured_output.utils import allocate_token_bitmask


def count_allowed_tokens(backend, grammar_text, reply):
    grammar = backend.compile_grammar(StructuredOutputOptions.GRAMMAR, grammar_text)
    bitmask = allocate_token_bitmask(1, backend.vocab_size)
    for index, token in enumerate(reply):
        grammar.fill_bitmask(bitmask, 0)
        if not int(bitmask[0, token // 32]) >> token % 32 & 1:
            return index
        grammar.accept_tokens("probe", [token])
    return len(reply)


def main():
    job = json.load(sys.stdin)
    parser = AsyncEngineArgs.add_cli_args(FlexibleArgumentParser())
    options, _ = parser.parse_known_args(["--model", *job["arguments"]])
    config = AsyncEngineArgs.from_cli_args(options).create_engine_config()
    tokenizer = cached_tokenizer_from_config(model_config=config.model_config)
    backend = GuidanceBackend(config, tokenizer, config.model_config.get_vocab_size())
    print(
        json.dumps(
            [count_allowed_tokens(backend, job["grammar"], reply) for reply in job["replies"]]
        )
    )


if __name__ == "__main__":
    main()
