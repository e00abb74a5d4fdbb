"""A fake `vllm serve`. Its routes, fields and errors follow the source of vLLM 0.36.

As a script it reads these environment variables:

- REPLY: the completion for every prompt. Without it, startup fails with status 3.
- LOG: the JSONL file that receives the arguments and each request body.
- ADAPTER_GAIN: how much the adapter raises each token's log-probability.
- FREE_RATIO: the ratio of GPU memory that is free.
"""

import json
import os
import socket
import sys
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer

from tokenizers import Tokenizer


class FakeVllm(ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 128

    def __init__(self, address, base_model, tokenizer, api_key, log):
        """`address` is a port on loopback, or the path of a Unix socket."""
        if isinstance(address, int):
            address = ("127.0.0.1", address)
        else:
            self.address_family = socket.AF_UNIX
        super().__init__(address, Handler)
        self.cards = [{"id": "base", "root": base_model, "max_model_len": 2000}]
        self.tokenizer, self.api_key, self.log = tokenizer, api_key, log
        self.reply, self.finish_reason, self.loads_adapters = "", "stop", True
        self.adapter_gain = 0.5

    def add_adapter(self, name, path):
        self.cards.append({"id": name, "root": path, "parent": "base", "max_model_len": None})


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        if self.check_api_key():
            self.send_json(200, {"object": "list", "data": self.server.cards})

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.check_api_key():
            return
        server.log(body)
        if self.path == "/v1/load_lora_adapter" and server.loads_adapters:
            server.add_adapter(body["lora_name"], body["lora_path"])
            self.start_response(200, "text/plain")
        elif self.path != "/v1/completions" or body["model"] not in (
            card["id"] for card in server.cards
        ):
            self.send_json(404, {"error": {"message": "Not Found"}})
        elif "allowed_token_ids" in body:
            log_prob = -1 + server.adapter_gain * (body["model"] != "base")
            self.send_json(200, {"choices": [{"logprobs": {"token_logprobs": [log_prob]}}]})
        else:
            self.send_completion(body)

    def send_completion(self, body):
        ids = self.server.tokenizer.encode(self.server.reply, add_special_tokens=False).ids
        ids, finish_reason = [*ids, body["stop_token_ids"][0]], self.server.finish_reason
        if not body.get("stream"):
            self.send_json(200, {"choices": [make_choice(body, ids, finish_reason)]})
            return
        self.start_response(200, "text/event-stream")
        for offset_from_end, token in enumerate(ids, 1 - len(ids)):
            choice = make_choice(body, [token], None if offset_from_end else finish_reason)
            self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
            if finish_reason == "never":
                self.rfile.read()
                self.server.log("client disconnected")
                return
        self.wfile.write(b"data: [DONE]\n\n")

    def check_api_key(self):
        self.server.last_headers = self.headers
        if not (is_authorized := self.headers["Authorization"] == f"Bearer {self.server.api_key}"):
            self.send_json(401, {"error": "Unauthorized"})
        return is_authorized

    def start_response(self, status, content_type):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()

    def send_json(self, status, body):
        self.start_response(status, "application/json")
        self.wfile.write(json.dumps(body).encode())


def make_choice(body, ids, finish_reason):
    """Each sampled token ranks after token 0, but is too probable for a retry."""
    assert body["return_tokens_as_token_ids"]
    top = [{f"token_id:{token}": -2e-4, "token_id:0": -1e-4} for token in ids]
    top = [dict(list(entry.items())[: body["logprobs"] + 1]) for entry in top]
    logprobs = {"token_logprobs": [-2e-4] * len(ids), "top_logprobs": top}
    return {"token_ids": ids, "logprobs": logprobs, "finish_reason": finish_reason}


def get_option(name, default=None):
    return sys.argv[sys.argv.index(name) + 1] if name in sys.argv else default


def log(entry):
    with Path(os.environ["LOG"]).open("a", encoding="utf-8") as file:
        print(json.dumps(entry), file=file)


def main():
    log({"arguments": sys.argv[1:], "pid": os.getpid()})
    if os.environ.get("VLLM_USE_V2_MODEL_RUNNER") == "0":
        sys.exit("Model Runner V1 has been removed")
    free_ratio = float(os.environ.get("FREE_RATIO", 1))
    if float(get_option("--gpu-memory-utilization", 0.92)) > free_ratio:
        sys.exit("Free memory on device on startup is less than desired GPU memory utilization")
    name, _, adapter = get_option("--lora-modules").partition("=")
    rank = json.loads((Path(adapter) / "adapter_config.json").read_bytes())["r"]
    if "REPLY" not in os.environ or rank > int(get_option("--max-lora-rank", 16)):
        sys.exit(3)
    tokenizer = Tokenizer.from_file(str(Path(get_option("--tokenizer")) / "tokenizer.json"))
    config = json.loads((Path(sys.argv[2]) / "config.json").read_bytes())
    if tokenizer.get_vocab_size() > config["vocab_size"]:
        sys.exit("vocab size too small")
    address = get_option("--uds") or int(get_option("--port"))
    server = FakeVllm(address, sys.argv[2], tokenizer, os.environ["VLLM_API_KEY"], log)
    server.add_adapter(name, adapter)
    server.reply, server.adapter_gain = (
        os.environ["REPLY"],
        float(os.environ.get("ADAPTER_GAIN", 0.5)),
    )
    server.serve_forever()


if __name__ == "__main__":
    main()
