"""Web search through Serper, for recent facts. Timeless questions are answered without it.

echo SERPER_API_KEY=your-key >> .env
tooltune run web-search --out runs/web-search
tooltune serve runs/web-search
python serve/web_search.py "Who won the match last night?"
"""

import os
from typing import Any

import httpx2
from dotenv import dotenv_values

from tooltune.agent.console import run_console

SEARCH_URL = "https://google.serper.dev/search"
_KEY_VARIABLE = "SERPER_API_KEY"
_MAX_RESULTS = 3


def web_search(query: str) -> dict[str, Any]:
    """Search the web. Use it only for recent facts, and answer timeless questions yourself.

    Args:
        query: A few keywords.
    """
    response = httpx2.post(
        SEARCH_URL, json={"q": query}, headers={"X-API-KEY": _load_api_key()}, timeout=15
    )
    if response.status_code in (401, 403):
        raise RuntimeError(f"Serper refused the key; check {_KEY_VARIABLE}")
    if not response.is_success:
        raise RuntimeError(f"Serper answered HTTP {response.status_code}")
    body = response.json()
    pages = [body.get("answerBox", {}), *body.get("organic", ())]
    results = [
        {"title": page.get("title"), "snippet": snippet, "link": page.get("link")}
        for page in pages
        if (snippet := page.get("answer") or page.get("snippet"))
    ]
    if not results:
        raise ValueError(f"no results for: {query}")
    return {"results": results[:_MAX_RESULTS]}


def _load_api_key() -> str:
    # Read, not loaded, so that the file's other secrets stay out of the environment.
    key = (os.environ.get(_KEY_VARIABLE) or dotenv_values(".env").get(_KEY_VARIABLE) or "").strip()
    # The HTTP client's error for an invalid header would quote the key, and the model sees errors.
    if not (key and key.isascii() and key.isprintable()):
        raise RuntimeError(f"no usable key: set {_KEY_VARIABLE} in ./.env or in the environment")
    return key


if __name__ == "__main__":
    run_console([web_search], __doc__)
