"""A stored run is reused if and only if its code and all that it read are unchanged."""

import importlib
import itertools
import os
import py_compile
import shutil
import sqlite3
import sys
import textwrap
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

import evomlp
from evomlp import InputError
from evomlp.study import worker
from evomlp.study.plan import make_plan
from evomlp.study.spec import load_spec
from evomlp.system.parallel import map_in_order
from evomlp.usercode import fingerprint
from evomlp_report.caveats import on_the_runs
from support import HILL, ROOT, computed, run_here, small_spec, stored, timeless, write

SPEC = small_spec(datasets=["xor"], optimizers=["my.py:Mine", "gwo"])
FOLDERS = (f"fresh-{number}" for number in itertools.count())


@pytest.fixture(autouse=True)
def without_helpers_of_other_tests():
    yield
    for name in [name for name in sys.modules if name.startswith("helper")]:
        del sys.modules[name]
        evomlp.usercode.reads._ledgers.pop(name, None)


def write_optimizer(step="1", top="", before="", path="my.py", members=""):
    """Writes a hill climber called Mine.

    Args:
        step: An expression for the step size, which each run works out.
        top: Statements at the top of the module.
        before: Statements that each run begins with.
        path: The file to write.
        members: Further fields and methods of the class.
    """
    source = f"""
import configparser, importlib, json, logging, os, subprocess, sys
from pathlib import Path
import numpy as np
import evomlp
{top}

class Mine(evomlp.Optimizer):
    file: str = "params.json"
{textwrap.indent(textwrap.dedent(members), " " * 4)}

    def run(self, search):
{textwrap.indent(before, " " * 8)}
        step = float({step})
        search.evaluate(search.sample(10))
        while True:
            search.evaluate(search.best + step * search.normal((10, search.dimension)))
"""
    write(path, source)


def results_with_step(step, spec=SPEC):
    """Returns the results of a fresh study whose optimizer has a fixed step and reads nothing."""
    folder = next(FOLDERS)
    write_optimizer(step, path=f"{folder}/my.py")
    fresh_spec = spec | {"optimizers": [f"{folder}/my.py:Mine", "gwo"]}
    return timeless(run_here(fresh_spec, f"{folder}/study"))


@pytest.mark.parametrize(
    ("file", "template", "code"),
    [
        (
            "params.json",
            "{}",
            {"step": "json.load(open('params.json'))", "before": "open('best_params.json', 'w')"},
        ),
        (
            "params.json",
            "{}",
            {"step": "STEP", "top": "STEP = json.loads(Path('params.json').read_text())"},
        ),
        ("params.json", "{}", {"step": "open(self.file).read()"}),
        ("p.csv", "step\n{}", {"step": "np.loadtxt('p.csv', skiprows=1)"}),
        ("p.csv", "step\n{}", {"step": "pandas.read_csv('p.csv').step[0]", "top": "import pandas"}),
        ("conf/p.json", "{}", {"step": "(Path(__file__).parent / 'conf' / 'p.json').read_text()"}),
        ("conf/p.json", "{}", {"step": "next(Path('conf').glob('*.json')).read_text()"}),
        (
            "p.txt",
            "{}",
            {"step": "text", "before": "f = open('p.txt', 'a+'); f.seek(0); text = f.read()"},
        ),
        (
            "p.txt",
            "{}",
            {
                "step": "read()",
                "top": "import functools\nread = functools.cache(Path('p.txt').read_text)",
            },
        ),
        ("helper.py", "STEP = {}", {"step": "helper.STEP", "top": "import helper"}),
        ("helper.py", "STEP = {}", {"step": "importlib.import_module('hel' + 'per').STEP"}),
        (
            "helpers/deep.py",
            "STEP = {}",
            {"step": "deep.STEP", "before": "from helpers import deep"},
        ),
        (
            "p.txt",
            "{}",
            {
                "step": "linecache.getline('p.txt', 1)",
                "top": "import linecache; linecache.checkcache()",
            },
        ),
        ("p.py", "STEP = {}", {"step": "runpy.run_path('p.py')['STEP']", "top": "import runpy"}),
    ],
)
def test_an_edit_to_what_it_reads_is_noticed(file, template, code):
    write_optimizer(**code)
    write(file, template.format(0.5))
    assert [computed(SPEC), computed(SPEC)] == [4, 0]
    write(file, template.format(2.0))
    assert computed(SPEC) == 2
    assert stored() == results_with_step(2.0)
    assert stored("study/earlier/1") == results_with_step(0.5)
    write(file, template.format(0.5))
    assert computed(SPEC) == 0
    assert stored() == results_with_step(0.5)


def test_what_a_helper_reads_as_it_is_imported_counts_for_every_optimizer_that_imports_it():
    write("helper.py", "STEP = float(open('step.txt').read())")
    write_optimizer("helper.STEP", "import helper")
    write_optimizer("2 * helper.STEP", "import helper", path="other.py")
    spec = SPEC | {"optimizers": ["my.py:Mine", {"name": "other.py:Mine", "label": "other"}]}
    write("step.txt", "1")
    assert [computed(spec), computed(spec)] == [4, 0]
    write("step.txt", "2")
    assert computed(spec) == 4


@pytest.mark.parametrize(
    "step", ["os.environ.get('STEP', 1)", "os.getenv('STEP', 1)", "dict(os.environ).get('STEP', 1)"]
)
def test_an_environment_variable_is_noticed_and_its_value_is_not_stored(step, monkeypatch, caplog):
    write_optimizer(step)
    assert [computed(SPEC), computed(SPEC)] == [4, 0]
    monkeypatch.setenv("STEP", "0.7182818")
    assert computed(SPEC) == 2
    assert stored() == results_with_step(0.7182818)
    assert "Stored runs of Mine are not reused: the environment" in caplog.text
    assert b"0.7182818" not in Path("study/study.sqlite").read_bytes()


@pytest.mark.parametrize(
    "code",
    [
        {"step": "3 if os.path.exists('helper.py') else 1"},
        {"step": "3 if Path('helper.py').is_file() else 1"},
        {"step": "3 if os.access('helper.py', os.F_OK) else 1"},
        {
            "step": "STEP",
            "top": "try:\n    from helper import STEP\nexcept ImportError:\n    STEP = 1",
        },
        {
            "step": "step",
            "before": (
                "try:\n    step = open('helper.py').read()[-1]\nexcept OSError:\n    step = 1"
            ),
        },
    ],
)
def test_a_file_that_was_looked_for_in_vain_is_noticed_when_it_appears(code):
    write_optimizer(**code)
    assert [computed(SPEC), computed(SPEC)] == [4, 0]
    write("helper.py", "STEP = 3")
    assert computed(SPEC) == 2
    assert stored() == results_with_step(3)


@pytest.mark.parametrize("date", ["os.path.getmtime", "lambda path: path.stat().st_mtime"])
def test_a_choice_of_the_newest_file_is_noticed(date):
    write_optimizer(f"max(Path('conf').iterdir(), key={date}).read_text()")
    os.utime(write("conf/a", "1"), (1, 1))
    os.utime(write("conf/b", "2"), (2, 2))
    assert [computed(SPEC), computed(SPEC)] == [4, 0]
    write("conf/a", "3")
    assert computed(SPEC) == 2
    assert stored() == results_with_step(3)


def test_a_database_that_is_held_open_in_wal_mode_is_noticed():
    write_optimizer(
        "sqlite3.connect('s.db').execute('SELECT * FROM s').fetchone()[0]", "import sqlite3"
    )
    with closing(sqlite3.connect("s.db")) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE s AS SELECT 1 AS step")
        assert [computed(SPEC), computed(SPEC)] == [4, 0]
        database.executescript("UPDATE s SET step = 2")
        assert computed(SPEC) == 2
        assert stored() == results_with_step(2)


def test_a_helper_in_an_archive_is_noticed():
    write_optimizer("helper.STEP", "sys.path.append(os.path.abspath('tools.zip')); import helper")
    for step in (1, 2):
        with zipfile.ZipFile("tools.zip", "w") as archive:
            archive.writestr("helper.py", f"STEP = {step}")
        run_here(SPEC)
    assert stored() == results_with_step(2)


def test_swapping_two_files_contents_is_noticed():
    write_optimizer("float(open('a.json').read()) / float(open('b.json').read())")
    for first, second in (("1", "2"), ("2", "1")):
        write("a.json", first)
        write("b.json", second)
        run_here(SPEC)
    assert stored() == results_with_step(2)


def test_a_file_that_is_read_while_the_options_are_validated_is_noticed():
    members = """
    _step: str = ""

    def model_post_init(self, _):
        self._step = open(self.file).read()
    """
    write_optimizer("self._step", members=members)
    write("params.json", "1")
    assert [computed(SPEC), computed(SPEC)] == [4, 0]
    write("params.json", "2")
    assert computed(SPEC) == 2
    assert stored() == results_with_step(2)


@pytest.mark.parametrize(
    "before",
    [
        "open('log.json', 'a').write('ran')",
        "with open('log.txt', 'a+') as log: log.write('ran')",
        "os.makedirs('logs/deep', exist_ok=True); np.save('logs/deep/best.npy', search.sample(0))",
        "is_new = not os.path.exists('log.csv'); print(is_new, file=open('log.csv', 'a'))",
        "from matplotlib.image import imsave; imsave('progress.png', np.eye(2))",
        "logging.FileHandler('run.log').emit(logging.makeLogRecord({'msg': 'ran'}))",
    ],
)
def test_a_log_does_not_spoil_reuse(before):
    write_optimizer(before=before)
    assert [computed(SPEC), computed(SPEC)] == [4, 0]


def test_a_run_whose_reads_cannot_be_known_is_computed_again(caplog):
    write_optimizer("subprocess.check_output([sys.executable, '-S', '-c', 'print(1)'])")
    assert [computed(SPEC), computed(SPEC)] == [4, 2]
    assert "they ran another program" in caplog.text


def test_a_helper_edited_within_its_size_and_date_runs_as_edited():
    write_optimizer("helper.STEP", "import helper")
    helper = write("helper.py", "STEP = 1")
    py_compile.compile("helper.py", invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    before = helper.stat()
    assert computed(SPEC, run=evomlp.run_study, jobs=1) == 4
    write("helper.py", "STEP = 2")
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert computed(SPEC, run=evomlp.run_study, jobs=1) == 2
    assert stored() == results_with_step(2)


def test_a_file_edited_during_a_study_and_then_restored_leaves_only_true_runs():
    edit = "if os.environ['EDIT'] and next(RUNS) == 2: Path('params.json').write_text('5')"
    write("helper.py", "import itertools\nRUNS = itertools.count()")
    write_optimizer("open('params.json').read()", "from helper import RUNS", edit)
    write("params.json", "1")
    spec = SPEC | {"runs": 4}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EDIT", "1")
        assert "did not all read the same params.json" in on_the_runs(run_here(spec))[0]
        write("params.json", "1")
        assert computed(spec) == 2
    assert stored() == results_with_step(1, spec)
    assert not on_the_runs(evomlp.load_results("study"))


def test_a_dask_worker_that_outlives_a_study_sees_its_own_files_change(cluster):
    cluster.with_workers(2)
    write_optimizer("STEP", "STEP = open('params.json').read()")
    write("params.json", "9")  # Only the planner sees this one.
    on_dask = {"run": evomlp.run_study, "scheduler": cluster.address}
    write(cluster.folder / "params.json", "1")
    assert [computed(SPEC, **on_dask), computed(SPEC, **on_dask)] == [4, 0]
    write(cluster.folder / "params.json", "2")
    assert computed(SPEC, **on_dask) == 2
    assert stored() == results_with_step(2)


def test_a_copied_project_does_not_go_by_the_files_of_the_original(monkeypatch):
    write_optimizer("Path(__file__).with_name('params.json').read_text()", path="first/my.py")
    write("first/params.json", "1")
    monkeypatch.chdir("first")
    run_here(SPEC)
    shutil.copytree(".", "../second")
    monkeypatch.chdir("../second")
    write("params.json", "2")
    assert computed(SPEC) == 2
    assert stored() == results_with_step(2)


def test_two_copies_of_a_file_in_one_study_each_read_their_own_settings():
    for folder, step in (("a", "1"), ("b", "2")):
        write_optimizer(
            "Path(__file__).with_name('params.json').read_text()", path=f"{folder}/my.py"
        )
        write(f"{folder}/params.json", step)
    optimizers = [{"name": "a/my.py:Mine", "label": "a"}, {"name": "b/my.py:Mine", "label": "b"}]
    results = timeless(run_here(SPEC | {"optimizers": optimizers}))
    assert results["xor", "a", 0] == results_with_step(1)["xor", "Mine", 0]
    assert results["xor", "b", 0] == results_with_step(2)["xor", "Mine", 0]


def test_two_folders_cannot_silently_share_a_helper():
    for folder in ("v1", "v2"):
        write_optimizer(top="import helper", path=f"{folder}/my.py")
        write(f"{folder}/helper.py", "")
    spec = small_spec(optimizers=["v1/my.py:Mine", {"name": "v2/my.py:Mine", "label": "new"}])
    with pytest.raises(InputError, match=r"would get .*v1.helper.py in place of .*v2"):
        run_here(spec)


def test_a_module_that_was_imported_unobserved_is_never_reused(monkeypatch):
    write("helper.py", HILL)
    monkeypatch.syspath_prepend(Path.cwd())
    spec = SPEC | {"optimizers": [importlib.import_module("helper").HillClimber]}
    assert [computed(spec), computed(spec)] == [2, 2]

    # A new worker process observes the import.
    assert computed(spec, run=evomlp.run_study, jobs=1) == 2
    assert computed(spec, run=evomlp.run_study, jobs=1) == 0


def test_comments_and_docstrings_change_no_run():
    write("helper.py", "STEP = 1")
    write_optimizer("helper.STEP", "import helper")
    run_here(SPEC)
    write("helper.py", '"""Settings."""\n\n# The step.\nSTEP = (1)\n"""How far."""\n')
    write_optimizer("helper.STEP", "import helper  # Mine.", '"""Climbs."""')
    assert computed(SPEC) == 0


def test_stages_of_one_name_are_told_apart_by_their_order():
    write_optimizer("1", path="a.py")
    write_optimizer("2", path="b.py")
    assert computed(SPEC | {"optimizers": ["hybrid[first=a.py:Mine,second=b.py:Mine]"]}) == 2
    assert computed(SPEC | {"optimizers": ["hybrid[first=b.py:Mine,second=a.py:Mine]"]}) == 2


@pytest.mark.parametrize(
    ("file", "addition", "changes_the_key"),
    [
        ("evomlp_baselines/pso.py", '# A comment.\n"""A docstring."""\n', False),
        ("evomlp/search.py", "# A comment.\n", False),
        ("evomlp/_steps.c", "/* A\ncomment. */ // Another.\n", False),
        ("evomlp/_steps_body.h", 'static const char *more = "// no comment";\n', True),
        ("evomlp_mlp/_kernel_sums.h", "#define MORE 1\n", True),
        ("evomlp_baselines/gwo.py", "MORE = 1\n", True),
    ],
)
def test_only_real_edits_to_evomlp_change_the_key_of_gwo(
    file, addition, changes_the_key, monkeypatch
):
    installed_location = fingerprint.location

    def location_of_the_copy(package):
        return Path(package) if Path(package).exists() else installed_location(package)

    def key():
        fingerprint._of_files_once.cache_clear()
        return make_plan(load_spec(SPEC | {"optimizers": ["gwo"]})).cells[0].record.key

    for package in ("core/evomlp", "plugins/evomlp_baselines", "plugins/evomlp_mlp"):
        shutil.copytree(ROOT / package, Path(package).name)
    monkeypatch.setattr(fingerprint, "location", location_of_the_copy)
    before = key()
    write(file, Path(file).read_text("utf-8") + addition)
    try:
        assert (key() != before) == changes_the_key
    finally:
        fingerprint._of_files_once.cache_clear()


def test_nothing_stays_wrapped_after_a_study():
    write_optimizer()
    run_here(SPEC)
    # A comparison with the functions before this study would miss what an earlier one left.
    functions = [__import__, os.path.exists, Path.exists, os.getcwd, type(os.environ).__getitem__]
    assert [function for function in functions if hasattr(function, "__wrapped__")] == []


ZEROING_MEASURE = """
import evomlp

class Edits(evomlp.Fitness):
    def score(self, outputs, targets):
        {array}[...] = 0
        return outputs.sum(axis=(1, 2))
"""


def test_a_measure_that_edits_the_targets_is_refused():
    write("targets.py", ZEROING_MEASURE.format(array="targets.values"))
    with pytest.raises(InputError, match=r"the measure Edits fails.*read-only"):
        run_here(small_spec(metrics=["targets.py:Edits"]))


def test_a_measure_that_edits_its_outputs_harms_no_other():
    write("outputs.py", ZEROING_MEASURE.format(array="outputs"))
    beside = run_here(small_spec(metrics=["outputs.py:Edits", "mae"]), "beside")
    alone = run_here(small_spec(metrics=["mae"]), "alone")
    expected = alone.values("xor", "gwo", "train_mae").tolist()
    assert beside.values("xor", "gwo", "train_mae").tolist() == expected


def test_an_optimizer_that_edits_a_list_option_does_not_reach_the_next_run():
    write_optimizer("self.steps.pop()", members="steps: list[int] = [5, 1]")
    assert timeless(run_here(SPEC)) == results_with_step(1)


def test_a_file_that_a_measure_first_read_while_the_study_was_planned_is_noticed():
    measure = """
    import functools, pathlib
    import evomlp

    read = functools.cache(pathlib.Path("cost.txt").read_text)

    class Cost(evomlp.Fitness):
        def score(self, outputs, targets):
            return 0 * outputs.sum(axis=(1, 2)) + float(read())
    """
    write("cost.py", measure)
    for cost in (1, 2):
        write("cost.txt", str(cost))
        results = run_here(small_spec(metrics=["cost.py:Cost"]))
        assert results.values("xor", "gwo", "train_Cost").tolist() == [cost, cost]


def test_a_worker_that_has_not_loaded_the_code_yet_still_finds_reads_unchanged(monkeypatch):
    write_optimizer("helper.STEP", "import helper", path="elsewhere/my.py")
    write("elsewhere/helper.py", "STEP = 1")
    spec = SPEC | {"optimizers": ["elsewhere/my.py:Mine"]}
    reads = run_here(spec).outcomes["xor", "Mine"][0].reads
    assert "module helper" in reads
    payload = make_plan(load_spec(spec)).cells[0].payload
    other_folders = [folder for folder in sys.path if not folder.endswith("elsewhere")]
    monkeypatch.setattr(sys, "path", other_folders)
    questions = [(payload, reads)]
    first, second = map_in_order(worker.outdated, [(questions,), (questions,)], jobs=2)
    assert first == second == [[]]


def test_a_change_to_how_global_generators_are_seeded_changes_the_cores_digest(monkeypatch):
    core = shutil.copytree(Path(evomlp.__file__).parent, Path("copy/evomlp"))
    monkeypatch.setattr(fingerprint, "location", lambda package: core)
    before = fingerprint._of_files("evomlp", fingerprint.SOURCES)
    with (core / "usercode/generators.py").open("a") as file:
        file.write("OFFSET = 1\n")
    assert fingerprint._of_files("evomlp", fingerprint.SOURCES) != before
