"""The docs' examples run, and their links lead somewhere. Studies and training get small budgets here."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import evomlp
from evomlp.spec import Spec
from evomlp.testing import checks_for
from evomlp_cli import app, audit
from support import ROOT, built_in, write

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"(?ms)^```(python|json|sh)\n(.*?)^```")
SMALL = {
    "compare": ["--runs", 1, "--evaluations", 60, "--jobs", 1],
    "reproduce": ["--print-spec"],
    "train": ["--evaluations", 30, "--jobs", 1],
    "forecast": ["--evaluations", 30, "--jobs", 1],
    "audit": ["--jobs", 1],
}


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_the_examples_run(page, cli, monkeypatch, no_figures):
    shutil.copytree(ROOT / "docs/examples", ".", dirs_exist_ok=True)
    monkeypatch.setattr(audit, "QUICK", {"runs": 1, "evaluations": 100})
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if language == "json":
            write(f"{json.loads(text)['name']}.json", text)
        elif saved := re.match(r"# (\w+\.py)\n", text):
            write(saved[1], text)
        elif language == "python":
            exec(text, {"__name__": "__main__"})
        else:
            # Embedded data stand in for downloads, and the file for the package that .ci/installs installs.
            text = text.replace("parkinsons ionosphere", "iris wine")
            text = re.sub(
                r"(check|audit|--optimizers) my-optimizer", r"\1 my-optimizer/my_optimizer.py:MyOptimizer", text
            )
            for program, *arguments in (shlex.split(line, comments=True) for line in text.splitlines()):
                if program == "evomlp":
                    assert cli(*arguments, *SMALL.get(arguments[0], ())).out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_references_are_complete():
    expected = {
        "commands": [command.name for command in app.registered_commands],
        "spec": [*Spec.model_fields.keys() - {"json_schema"}, *built_in(evomlp.Fitness)],
        "python": [*evomlp.__all__, *evomlp.testing.__all__],
        "optimizers": built_in(evomlp.Optimizer),
        "compare": built_in(evomlp.Dataset),
        "write-an-optimizer": [check.name for check in checks_for("gwo")],
    }
    for page, names in expected.items():
        text = Path(ROOT, "docs", f"{page}.md").read_text("utf-8")
        assert [name for name in names if not re.search(rf"`{name}[` ]", text)] == [], page
