import html
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from evomlp_report import answer, tables
from evomlp_report.analysis import Analysis
from evomlp_report.report import write_report
from support import read_csv, run_here, small_spec, write

LABELS = ["<b>50%_x&y", r"_$\bad{#}~^--中", "=1+1", "[bold](μ+λ)"]
ODD = """
import numpy as np
import evomlp

class Zero(evomlp.Optimizer):
    fails: bool = False
    value: str = "0"

    def run(self, search):
        assert not self.fails, "<i>broken</i>"
        while True:
            search.evaluate(np.zeros((50, search.dimension)))
            search.evaluate(np.full((50, search.dimension), float(self.value)))
"""


def page_of(results):
    return write_report(Analysis(results)).read_text("utf-8")


def test_labels_stay_text_everywhere_and_the_latex_compiles():
    optimizers = [
        {"name": name, "label": label} for name, label in zip(("gwo", "pso", "ga", "de"), LABELS, strict=True)
    ]
    results = run_here(
        small_spec(name=LABELS[0], optimizers=optimizers, datasets=["cosine", {"name": "iris", "label": LABELS[1]}])
    )
    page = page_of(results)
    assert "<b>" not in page and html.escape(LABELS[0]) in page
    assert page.index("The answer") < page.index("<table") and not re.search(r'(src|href)="(?!data:|#)', page)
    assert {row["optimizer"] for row in read_csv("study/runs.csv")} == {*LABELS} - {"=1+1"} | {"'=1+1"}

    manuscript = Path("study/manuscript")
    figures = ("convergence", "scores", "training-against-test", "fitted", "critical-difference")
    assert {path.name for path in manuscript.glob("figures/*")} == {
        f"{name}.{kind}" for name in figures for kind in ("pdf", "png")
    }
    row, values = read_csv(manuscript / "tables/cosine-score.csv")[0], results.values("cosine", LABELS[0], "test_r2")
    assert [float(row[key]) for key in ("average", "deviation", "best")] == pytest.approx(
        [values.mean(), values.std(ddof=1), values.max()]
    )
    assert r"\textless{}b\textgreater{}50\%\_x\&y" in (manuscript / "tables/cosine-score.tex").read_text("utf-8")
    overview = read_csv(manuscript / "tables/overview.csv")[0]
    assert [float(overview[key]) for key in ("cosine", "cosine deviation")] == [
        float(row["average"]),
        float(row["deviation"]),
    ]
    assert len(read_csv(manuscript / "tables/cosine-score-pairs.csv")) == 6
    assert r"(\ensuremath{\mu}+\ensuremath{\lambda})" in (manuscript / "methods.tex").read_text("utf-8")
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    for command in (["pdflatex", "-interaction=batchmode", "-halt-on-error", "main"], ["bibtex", "main"]):
        assert not subprocess.run(command, cwd=manuscript, capture_output=True).returncode, (
            manuscript / "main.log"
        ).read_bytes()[-900:]
    assert "Grey wolf" in (manuscript / "main.bbl").read_text()


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"runs": 1, "datasets": ["sine"]}, ["too few runs", "The split is fixed"]),
        ({"optimizers": ["gwo"], "datasets": ["xor"]}, ["no other optimizer", "these are not test scores"]),
        (
            {"optimizers": ["o.py:Zero", {"name": "o.py:Zero", "label": "twin"}], "datasets": ["xor", "balloon"]},
            ["All tie", "predict the same for every row", "No optimizer beats the majority class", "same mean rank"],
        ),
        (
            {"optimizers": ["gwo", "o.py:Zero[fails=true]"], "datasets": ["xor"]},
            ["2 runs failed", "&lt;i&gt;broken", "2 of 4 finished"],
        ),
        (
            {"optimizers": ["bp[epochs=10]", {"name": "o.py:Zero", "value": "NaN"}], "datasets": ["xor"], "runs": 3},
            ["bp[epochs=10] after 30 evaluations", "held NaN", "Every run of Zero"],
        ),
        ({"optimizers": ["o.py:Zero[fails=true]"]}, ["4 runs failed", "No run has finished"]),
    ],
)
def test_degenerate_studies_get_a_true_report(changes, said):
    write("o.py", ODD)
    page = re.sub(r'src="[^"]*"', "", page_of(run_here(small_spec(**changes))))
    assert [part for part in said if part not in page] == [] and not re.search(r"\bnan\b", page)


def test_the_manuscript_keeps_no_outdated_table(no_figures):
    page = page_of(run_here(small_spec()))
    write("study/manuscript/tables/mine.tex", "")
    page_of(run_here(small_spec(datasets=["cosine", {"name": "xor", "label": "parity"}])))
    names = {path.name for path in Path("study/manuscript/tables").iterdir()}
    assert {"mine.tex", "cosine-score.tex", "parity-score.tex"} <= names and "xor-score.tex" not in names
    assert "we used Friedman" not in page


def test_the_answer_names_a_clear_winner_and_shows_accuracy_the_right_way_up():
    write("o.py", ODD)
    spec = small_spec(
        datasets=["iris"], optimizers=["o.py:Zero", "mvo"], fitness="accuracy", runs=8, budget={"evaluations": 2000}
    )
    (iris,) = Analysis(run_here(spec)).datasets
    assert re.match(
        r"mvo has the best mean test accuracy.* ahead of Zero. The lead over it is significant",
        answer.on_dataset(iris)[0],
    )
    assert tables.wins([iris.score], "", "").rows == [["Zero", "", "0/0/1"], ["mvo", "1/0/0", ""]]
    assert iris.fitness.means["Zero"] == pytest.approx(1 / 3) and iris.fitness.leaders == ["mvo"]
    assert (np.diff(iris.as_fitness(iris.curves["mvo"][:, 1])) >= 0).all()
