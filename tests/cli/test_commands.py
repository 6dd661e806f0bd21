import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import EVOMLP, HILL, pumps, read_csv, small_spec, write, write_csv

QUICK = "--runs", 2, "--evaluations", 200, "--jobs", 1
TRAIN = "--optimizer", "lbfgs", "--evaluations", 60, "--jobs", 1


def test_help_loads_nothing_heavy():
    program = "import sys, evomlp_cli; print(sorted({'numpy', 'pydantic', 'evomlp'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_compare_saves_a_spec_that_run_resumes_and_report_rebuilds(cli):
    write_csv("p.csv", pumps(60))
    ended = cli("compare", "p.csv", "--target", "failed", "--metrics", "f1", *QUICK)
    assert "p: test F1 of class yes" in ended.out and "majority class" in ended.out and "id (an ID" in ended.err
    rows = read_csv("results/compare/runs.csv")
    assert [row["optimizer"] for row in rows[::2]] == ["dgco", "dgco-greedy", "mvo", "gwo", "pso", "ga", "bp", "random"]
    assert "0 of 16 runs are left" in cli("run", "results/compare", "--dry-run").out
    Path("p.csv").rename("q.csv")
    Path("results/compare/report.html").unlink()
    summary = json.loads(cli("report", "results/compare", "--json").out)["datasets"]["p"]["summary"]
    assert (
        summary["dgco"]["best"] == max(float(row["test_f1"]) for row in rows[:2])
        and Path("results/compare/report.html").exists()
    )
    cli("extract", "results/compare", "--optimizer", "gwo", "--run", 1, "--out", "gwo.model")
    assert len(cli("predict", "gwo.model", "q.csv").out.splitlines()) == 61


def test_a_failed_run_exits_with_1_and_markup_stays_text(cli):
    write(
        "f.py",
        "import evomlp\nclass F(evomlp.Optimizer):\n    def run(self, search): raise ValueError('[/bold] \\x1b[2J')",
    )
    write(
        "s.json",
        json.dumps(small_spec(datasets=["xor"], optimizers=[{"name": "f.py:F", "label": "[red]x :smile:"}], runs=1)),
    )
    out = cli("run", "s.json", status=1).out
    assert "[red]x :smile:" in out and "[/bold] \\x1b[2J" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("compare irsi", "Did you mean 'iris'"),
        ("compare xor --optimizers gwo[pop=3]", "unknown key 'pop'"),
        ("compare xor --runs 0", "runs: "),
        ("compare xor --target y", "--target is for a file"),
        ("compare p.csv", "say which column to predict"),
        ("compare gone.csv --target y", "No such file"),
        ("compare xor --fitness accuracy --optimizers adam", "needs a gradient"),
        ("compare xor --out p.csv", "is a file"),
        ("run gone.json", "cannot read gone.json"),
        ("reproduce dgco", "dgco-2024"),
        ("report .", "holds no study"),
        ("train p.csv --target faild", "Did you mean 'failed'"),
        ("train p.csv --target failed --metric r2", "does not suit"),
        ("train p.csv --target failed --task clustering", "task: "),
        ("train p.csv --target failed --hidden wide", "give layer sizes"),
        ("train p.csv --target failed --cost yes=3", "ACTUAL:PREDICTED=NUMBER"),
        ("train p.csv --target failed --out p.csv", "also an input"),
        ("predict p.csv p.csv", "not an evomlp model"),
        ("check gow", "Did you mean 'gwo'"),
        ("new json", "is taken"),
        ("new ../up", "lower-case letters"),
        ("list gow", "Did you mean 'gwo'"),
    ],
)
def test_bad_input_exits_with_2_and_one_message_before_any_work(cli, arguments, message):
    write_csv("p.csv", pumps(40))
    assert message in cli(*arguments.split(), status=2).err
    assert [path.name for path in Path().iterdir()] == ["p.csv"]


def test_list_validate_schema_and_printed_specs(cli):
    assert all(name in cli("list").out for name in ("dgco-greedy", "cross-entropy", "parkinsons", "Evaluator: "))
    assert "0.7298" in cli("list", "pso").out
    assert json.loads(cli("list", "--json").out)["optimizers"]["gwo"]["from"] == "evomlp"
    assert "datasets" in json.loads(cli("schema").out)["required"]
    spec = json.loads(cli("reproduce", "mvo-2019", "--print-spec").out)
    assert (
        "is valid: 420 runs"
        in cli("validate", write("s.json", json.dumps(spec | {"datasets": spec["datasets"][:2]}))).out
    )


def test_new_makes_a_plugin_that_passes_check_and_a_fault_exits_with_1(cli):
    cli("new", "my-optimizer")
    assert "keeps its promises" in cli("check", "my-optimizer/my_optimizer.py:MyOptimizer").out
    assert "warn  stays_in_the_box" in cli("check", f"{write('hill.py', HILL)}:HillClimber").out
    assert "step" in cli("list", "hill.py:HillClimber").out
    write("bad.py", HILL.replace("search.sample(self.population)", "search.sample(1)[0]"))
    assert cli("check", "bad.py:HillClimber", status=1).out.count("FAIL") == 1
    assert "already exists" in cli("new", "my-optimizer", status=2).err


def test_train_predict_and_export(cli):
    write_csv("p.csv", pumps())
    train = "train", "p.csv", "--target", "failed", "--drop", "grade", "--drop", "life", *TRAIN
    out = cli(*train, "--metric", "f1", "--out", "m.model").out
    assert all(
        part in out for part in ("the positive class is yes", "What won", "linear model", "constant", "Actual class")
    )
    rows = pumps(30, seed=5)
    cli("predict", "m.model", write_csv("new.csv", rows), "--out", "out.csv")
    predicted = read_csv("out.csv")
    assert list(predicted[0]) == ["id", "prediction", "probability_no", "probability_yes", "outside"]
    assert [row["id"] for row in predicted] == [row["id"] for row in rows]
    assert sum(a["prediction"] == b["failed"] for a, b in zip(predicted, rows, strict=True)) >= 24

    shuffled = [
        {"extra": 1} | {key.upper(): str(row[key]).upper() for key in ("maker", "fitted", "noise", "heat")}
        for row in rows
    ]
    assert cli("predict", "m.model", write_csv("s.csv", shuffled)).out.splitlines()[1:] == [
        ",".join(list(row.values())[1:]) for row in predicted
    ]
    assert len(cli("predict", "m.model", write_csv("one.csv", rows[:1])).out.splitlines()) == 2
    write_csv("lacking.csv", [{"heats": 1, "noise": 2, "maker": "x", "fitted": "2020-01-01"}])
    assert (
        "lacks 'heat', which the model needs. Did you mean 'heats'"
        in cli("predict", "m.model", "lacking.csv", status=2).err
    )
    cli("export", "m.model", "--out", "m.c")
    assert "m_predict" in Path("m.c").read_text()

    before = Path("m.model").read_bytes()
    ended = cli(*train, "--cost", "yes:no=20", "--out", "m.model", "--json")
    assert json.loads(ended.out)["decision"]["threshold"] < 0.3
    assert "m.model.1.bak" in ended.err and Path("m.model.1.bak").read_bytes() == before


def test_a_file_without_a_header_predicts_with_or_without_its_target(cli):
    lines = [(n * n % 17, "ab"[n * n % 17 > 8], n % 5) for n in range(40)]
    write("d.csv", "".join(f"{a},{b},{c}\n" for a, b, c in lines))
    write("new.csv", "".join(f"{a},{c}\n" for a, _, c in lines))
    cli("train", "d.csv", "--target", 2, *TRAIN)
    out = cli("predict", "d.model", "new.csv").out
    assert out == cli("predict", "d.model", "d.csv").out and [line[0] for line in out.splitlines()[1:]] == [
        b for _, b, _ in lines
    ]


def test_a_model_remembers_what_meant_empty_and_keeps_signed_labels(cli):
    write("d.csv", "x,y\n-999,+ve\n" + "".join(f"{n * n},{'+ve' if n > 9 else '-ve'}\n" for n in range(30)))
    cli("train", "d.csv", "--target", "y", "--missing", "-999", "--number", "x", *TRAIN)
    lines = cli("predict", "d.model", write("new.csv", "x,other\n-999,1\n,1\noops,1\n0,1\n")).out.splitlines()
    assert lines[1] == lines[2] == lines[3] and lines[4].startswith("'-ve,")


def test_predict_refuses_another_unit(cli):
    write("d.csv", "mass,share,y\n" + "".join(f"{n * n} kg,{n * 7 % 40}%,{n % 2}\n" for n in range(30)))
    cli("train", "d.csv", "--target", "y", *TRAIN)
    same = [cli("predict", "d.model", write("new.csv", f"mass,share\n{row}\n")).out for row in ("2 kg,5%", "2,5")]
    assert same[0] == same[1]
    for row, unit in (("2 lb,5%", "in kg"), ("2,0.05", "in %")):
        assert unit in cli("predict", "d.model", write("new.csv", f"mass,share\n{row}\n"), status=2).err


def test_forecast_orders_by_date(cli):
    rows = [{"month": f"{2015 + n // 12}-{1 + n % 12:02}-01", "sales": 100 + 2 * n} for n in range(80)]
    found = json.loads(
        cli(
            "forecast", write_csv("s.csv", rows[::-1]), "--lags", 3, "--horizon", 2, *TRAIN, "--json", "--out", "f.csv"
        ).out
    )
    assert [step["forecast"] for step in found["forecast"]] == pytest.approx([260, 262], abs=0.2)
    assert found["mean_absolute_error"]["naive"] == [2, 4] and len(read_csv("f.csv")) == 2
    assert "the same 'month'" in cli("forecast", write_csv("s.csv", rows + rows[:1]), status=2).err


@pytest.mark.skipif(os.name == "nt", reason="POSIX pipes")
def test_a_closed_pipe_does_not_keep_the_report_from_being_written():
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run([*EVOMLP, "compare", "xor", "--optimizers", "gwo", *map(str, QUICK)], stdout=writer, check=True)
    os.close(writer)
    assert "2 runs each" in Path("results/compare/report.html").read_text("utf-8")


def test_an_error_in_a_ratings_units_makes_it_a_quantity(cli):
    write_csv("r.csv", [{"x": n * 1.5, "stars": 1 + n // 10} for n in range(50)])
    read = [cli("train", "r.csv", "--target", "stars", "--dry-run", *more).out for more in ((), ("--metric", "mae"))]
    assert "5 classes" in read[0] and "regression, from 1 to 5" in read[1]


def test_ctrl_c_inside_an_import_is_an_interruption_and_no_error(cli, monkeypatch):
    def interrupted(*_):
        raise ImportError("initialization failed") from KeyboardInterrupt()

    monkeypatch.setattr("evomlp_cli.studies.conduct", interrupted)
    assert cli("compare", "xor", status=130).err == ""
