"""Every command and code block of the docs, run on a tiny random model."""

import re
import shutil
import sys
from contextlib import chdir
from urllib.parse import urljoin
from urllib.request import urlopen

import pytest

from tests.helpers.commands import ROOT, read_json, read_jsonl
from tests.helpers.fake_teacher import make_phrasebook_yaml, run_fake_teacher
from tests.helpers.markdown_runner import SERVER_URL, TEACHER_URL, MarkdownRunner
from tests.helpers.stub_servers import make_text_chunks, run_scripted_model

# These write the files that the other pages use.
SETUP_PAGES = ["docs/tutorial.md", "docs/guides/tools.md", "docs/guides/data.md"]
PAGES_WITH_CODE = {
    path.relative_to(ROOT).as_posix()
    for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"))
    if "```" in path.read_text("utf-8")
}


@pytest.fixture(scope="module")
def tutorial_directory(tiny_model, tmp_path_factory):
    """The working directory after the setup pages, with the server's metrics in metrics.txt."""
    directory = tmp_path_factory.mktemp("tutorial")
    with chdir(directory), MarkdownRunner(tiny_model("smollm2")) as runner:
        for page in SETUP_PAGES:
            runner.run_page(ROOT / page)
        metrics = urlopen(urljoin(runner.urls[SERVER_URL], "/metrics")).read()
        (directory / "metrics.txt").write_bytes(metrics)
    return directory


def test_tutorial_evaluates_serves_mines_and_exports(tutorial_directory):
    # A random model's answer is noise, so it is enough that the app received one.
    metrics = (tutorial_directory / "metrics.txt").read_text("utf-8")
    assert re.search(r'^tooltune_replies_total\{.*model="tuned"', metrics, re.MULTILINE)
    run = tutorial_directory / "runs/shop"
    assert "Not enough to tell" in read_json(tutorial_directory / "scores/summary.json")["verdict"]
    assert "B-3301" in str(read_jsonl(run / "failures.jsonl")[-1]["correction"])
    assert "B-3301" in str(read_jsonl(run / "rounds/1/rows.jsonl"))
    assert (run / "export/ollama/Modelfile").is_file()


def test_phrasebook_example_changes_generated_requests(tutorial_directory):
    assert "overnight" in str(read_jsonl(tutorial_directory / "runs/edited/data/train.jsonl"))


def make_teacher_reply(request):
    parameter = {"track_order": "order_id", "order_product": "product"}[request.tool_name]
    return make_phrasebook_yaml(request.tool_name, {"requests": [f"please handle {{{parameter}}}"]})


@pytest.mark.parametrize("page", sorted(PAGES_WITH_CODE - {*SETUP_PAGES}))
def test_page_runs(page, tutorial_directory, tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(tutorial_directory, tmp_path / "work"))
    monkeypatch.syspath_prepend(tmp_path / "work")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with MarkdownRunner(tiny_model("smollm2")) as runner:
        runner.callback(sys.modules.pop, "shop", None)
        runner.urls[TEACHER_URL] = runner.enter_context(run_fake_teacher(make_teacher_reply)).url
        if page == "docs/guides/agent.md":
            # The agent rejects a random model's replies, which never end.
            model = runner.enter_context(run_scripted_model())
            model.replies = [make_text_chunks("Done.")] * 2
            runner.urls[SERVER_URL] = model.url
        runner.run_page(ROOT / page)
    assert runner.executed
    if runner.skipped:
        pytest.skip(f"the other commands ran, but these are not installed: {runner.skipped}")
