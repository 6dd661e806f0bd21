"""Optimizers that count their own iterations."""

import re
from pathlib import Path

import pytest

import evomlp
from evomlp.testing import CheckFailure, CheckWarning, checks_for
from support import write


def write_optimizer(loop, body):
    """Writes an optimizer that plans on 10 evaluations an iteration, and returns its name."""
    source = f"""
import numpy as np
import evomlp

class Counts(evomlp.Optimizer):
    def run(self, search):
        T, t, wins = search.budget // 10, 0, 0
        search.evaluate(search.sample(10))
        {loop}:
            {body}
            points = search.best + step * search.normal((10, search.dimension))
            search.evaluate(search.amend(points))
"""
    return f"{write('my.py', source)}:Counts"


EXTRA = "search.evaluate(search.sample(10))"


@pytest.mark.parametrize(
    ("loop", "body", "cut"),
    [
        ("for t in range(T)", f"step = 1 - t / T; {EXTRA}", (49, 100)),
        ("for t in range(1, T + 1)", f"step = 0.9 ** t; {EXTRA}", (50, 100)),
        ("while t < T", f"t += 1; step = max(T - t, 1) * 0.01; {EXTRA}", (50, 100)),
        ("while True", f"t += 1; step = 2 - 2 * t / T; {EXTRA}", (50, 100)),
        ("while t < T + 1", f"t = t + 1; step = 2 - t * (2 / T); {EXTRA}", (50, 100)),
        ("while t <= T and wins < 5", f"t = t + 1; step = 0.9 ** t; {EXTRA}", (50, 100)),
        ("for t in iter(np.arange(T))", f"step = 0.9 ** t; {EXTRA}", (50, 100)),
        ("for t, a in enumerate(np.linspace(2, 0, T))", f"step = a; {EXTRA}", (50, 100)),
        ("for a in np.linspace(2, 0, T)", "step = a", None),
        ("for t in range(T)", "step = 1 - t / T", None),
        ("for _ in range(10**9)", "step = 1 - search.progress", None),
        ("while True", "t += 9; wins += 1; step = wins / t", None),
    ],
)
def test_only_a_schedule_that_was_cut_short_is_noticed(loop, body, cut):
    name = write_optimizer(loop, body)
    result = evomlp.minimize(lambda x: (x**2).sum(axis=1), [-5] * 3, 5, name, evaluations=1000)
    assert result.conduct.cut_schedule == cut


def test_check_warns_of_a_schedule_that_was_cut_short():
    name = write_optimizer("for t in range(T)", f"step = 1 - t / T; {EXTRA}")
    checks = {check.name: check for check in checks_for(name)}
    with pytest.warns(CheckWarning, match="ended at iteration 249 of 500"):
        checks["finishes_its_schedule"]()


@pytest.mark.parametrize("planned", ["search.budget // 10", "search.budget // 10 - 2"])
def test_failing_to_spend_a_budget_hides_no_other_check(planned, cli):
    name = write_optimizer("for t in range(T)", "step = 1 - t / T")
    source = Path("my.py").read_text().replace("search.budget // 10", planned)
    smaller_start = "T > 0 and search.evaluate(search.sample(5))"
    write("my.py", source.replace("search.evaluate(search.sample(10))", smaller_start))
    checks = checks_for(name)
    with pytest.raises(CheckFailure, match="returned after"):
        checks[0]()
    printed = cli("check", name, status=1).out
    verdicts = re.findall(r"^(\S.{3})  ", printed, re.MULTILINE)
    assert verdicts.count("FAIL") == 1
    assert len(verdicts) == len(checks)
