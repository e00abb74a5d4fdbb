"""The generated references are current, and the docs' links and source paths resolve."""

import re

import pytest

from docs.generate_reference import PAGES, REFERENCE_DIRECTORY
from tests.helpers.commands import ROOT

MARKDOWN_FILES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def list_anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_generated_reference_is_current(name):
    committed = (REFERENCE_DIRECTORY / name).read_text("utf-8")
    assert committed == PAGES[name](), "run `python docs/generate_reference.py`"


def test_relative_links_resolve():
    links = [
        (page, target, anchor)
        for page in MARKDOWN_FILES
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        )
    ]
    assert links
    for page, target, anchor in links:
        path = page.parent / target if target else page
        assert path.exists(), (page.name, target)
        assert not anchor or anchor in list_anchors(path), (page.name, target, anchor)


def test_architecture_page_names_existing_modules():
    text = (ROOT / "docs/architecture.md").read_text("utf-8")
    paths = re.findall(r"`([\w/]+(?:/|\.py))`", text)
    assert paths
    roots = (ROOT, ROOT / "tooltune")
    assert [path for path in paths if not any((root / path).exists() for root in roots)] == []


def test_source_links_to_existing_pages():
    sources = [*ROOT.glob("tooltune/**/*.py"), *ROOT.glob("tooltune/**/*.jinja")]
    pages = {
        page
        for path in sources
        for page in re.findall(r"docs/[\w/-]+\.md", path.read_text("utf-8"))
    }
    assert [page for page in pages if not (ROOT / page).exists()] == []
