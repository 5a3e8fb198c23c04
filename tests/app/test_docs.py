"""The manual is true: its examples run, the answers that it quotes are the service's, and its links lead somewhere.

`sh` and `python` blocks are run, and `console` blocks are not. A `text` or `json` block straight after one that is run
quotes its output, in which numbers may be rounded and lines, members and the ends of lists left out.
"""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from app.openapi import VERSION
from app.settings import Settings
from core.model.artifact import FORMAT_VERSION
from tests.support.parameters import PAGE, parameter_page
from tests.support.service import ROOT, STEP, Service

README, CHANGELOG, DOCS = ROOT / "README.md", ROOT / "CHANGELOG.md", sorted(ROOT.glob("docs/*.md"))

EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```(text|json)\n(.*?)^```$)?", re.MULTILINE | re.DOTALL)
FENCED = re.compile(r"^```.*?^```$", re.MULTILINE | re.DOTALL)
INSTALLS_OR_SERVES = re.compile(r"^(make|pip|uv|docker|treeserve serve|\S*python -m benchmarks)\b", re.MULTILINE)
DECIMAL = re.compile(r"(\d+\.\d+)")

# Any error fails the example, and each answer ends its line.
STRICT_SHELL = """set -euo pipefail
curl() { command curl --fail --silent --show-error --write-out '\\n' "$@"; }
"""


def read(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    return [example for example in EXAMPLE.findall(read(page)) if not INSTALLS_OR_SERVES.search(example[1])]


def name_of(page):
    return page.name


@pytest.fixture(scope="module")
def own_service(tmp_path_factory):
    """The examples choose their aliases with no regard for other tests."""
    running = Service(tmp_path_factory.mktemp("manual")).start()
    try:
        running.train(STEP)  # No example then waits for the compiler.
        yield running
    finally:
        running.stop()


@pytest.fixture
def run(own_service, tmp_path, monkeypatch):
    """Run a block as a reader who has no aliases yet would, and give what it prints."""
    for alias in own_service.client.get("/aliases").json()["items"]:
        own_service.client.delete(f"/aliases/{alias['alias']}").raise_for_status()
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    environment = os.environ | {"TMPDIR": str(tmp_path), "TREESERVE_URL": own_service.url, "PYTHONPATH": str(ROOT)}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"

    def run(language, code):
        code = code.replace("/tmp/", f"{tmp_path}/").replace("localhost:8000", own_service.url.removeprefix("http://"))
        if language == "python":
            with redirect_stdout(io.StringIO()) as printed:
                exec(code, {})
            return printed.getvalue()
        if absent := [program for program in ("curl", "jq") if program in code and not shutil.which(program)]:
            pytest.skip(f"{absent[0]} is not installed")
        done = subprocess.run(["bash", "-c", STRICT_SHELL + code], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stderr}"
        return done.stdout

    return run


def rounds_to(number, quoted):
    return round(float(number), len(quoted.partition(".")[2])) == float(quoted)


def is_line_of(quoted, line):
    ours, theirs = DECIMAL.split(quoted), DECIMAL.split(line)
    return ours[::2] == theirs[::2] and all(map(rounds_to, theirs[1::2], ours[1::2], strict=True))


def is_part_of(quoted, value):
    match quoted:
        case dict():
            return all(name in value and is_part_of(part, value[name]) for name, part in quoted.items())
        case list():
            return (
                bool(quoted) == bool(value)
                and len(quoted) <= len(value)
                and all(map(is_part_of, quoted, value, strict=False))
            )
        case float():
            return rounds_to(value, str(quoted))
        case str() if quoted.startswith("m_"):  # Ids are random.
            return value.startswith("m_")
    return quoted == value


@pytest.mark.parametrize("page", list(filter(examples, [README, *DOCS])), ids=name_of)
def test_examples_run_in_order_and_print_what_is_quoted(page, run):
    for language, code, quoted_as, quoted in examples(page):
        printed = run(language, code)
        lines = printed.strip().splitlines()
        if quoted_as == "json":
            assert is_part_of(json.loads(quoted), json.loads(lines[-1])), lines[-1]
        else:
            for wanted in quoted.splitlines():
                assert wanted.strip() in ("", "...") or any(is_line_of(wanted, line) for line in lines), printed


def anchors(page):
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [README, CHANGELOG, *DOCS], ids=name_of)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCED.sub("", read(page))):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_readme_lists_every_page():
    assert [page.name for page in DOCS if f"](docs/{page.name}) |" not in read(README)] == []


def test_parameter_page_is_what_the_service_declares(own_service):
    schemas = {each["name"]: each["params"] for each in own_service.client.get("/algorithms").json()["items"]}
    assert read(PAGE) == parameter_page(schemas), "Run `python -m tests.support.parameters`."


def test_settings_page_names_every_setting():
    page = read(ROOT / "docs/settings.md")
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in page] == []


def test_architecture_page_names_real_paths():
    paths = re.findall(r"`((?:app|core|tests)/[\w./]*)`", read(ROOT / "docs/architecture.md"))
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_changelog_opens_with_this_release_and_its_formats():
    latest = read(CHANGELOG).split("\n## ")[1]
    revision = max(ROOT.glob("app/storage/migrations/versions/*.py")).name.partition("_")[0]
    assert latest.startswith(VERSION)
    assert f"revision `{revision}`" in latest
    assert f"`format_version` {FORMAT_VERSION}" in latest
