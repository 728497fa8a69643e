"""The manual's links lead somewhere, and the files that it and the source name exist."""

import re

import pytest

from conftest import ROOT

TOPS = ["cli", "common", "deploy", "docs", "master", "proto", "tests", "web-static", "worker"]
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *MANUAL]
SOURCE_PATH = re.compile(rf"(?<![\w./-])(?:\.ci|{'|'.join(TOPS)})/[\w./-]*(?<!\.)")


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def links(page):
    return re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.is_file() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


def missing_paths(page):
    return [path for path in SOURCE_PATH.findall(page.read_text()) if not (ROOT / path).exists()]


@pytest.mark.parametrize("find", [broken_links, missing_paths])
def test_every_link_and_source_path_in_the_manual_exists(find):
    assert {str(page.relative_to(ROOT)): find(page) for page in PAGES if find(page)} == {}


def test_a_wrong_link_or_path_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `title`\n[a](#a-title) [b](page.md#other) [c](gone.md)\n"
                    "`cli/main.c`, `cli/gone.c` and worker/gone/.\n")
    assert broken_links(page) == ["page.md#other", "gone.md"]
    assert missing_paths(page) == ["cli/gone.c", "worker/gone/"]


def test_the_readme_links_to_every_page():
    assert set(MANUAL) - {ROOT / link for link in links(ROOT / "README.md")} == set()


def test_every_page_that_the_source_names_exists():
    files = [path for top in TOPS for path in (ROOT / top).rglob("*")
             if path.is_file() and not {"fixtures", "__pycache__"} & set(path.parts)]
    named = {page for path in files
             for page in re.findall(r"docs/[\w/-]+\.md", path.read_text(errors="replace"))}
    assert named and [page for page in named if not (ROOT / page).is_file()] == []
