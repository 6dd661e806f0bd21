"""Optimizers that count their own iterations."""

from pathlib import Path

import pytest

import evomlp
from evomlp.testing import CheckFailure, CheckWarning, checks_for
from support import write


def counting(loop, body):
    """It plans on 10 evaluations an iteration."""
    source = f"""
import numpy as np
import evomlp

class Counts(evomlp.Optimizer):
    def run(self, search):
        T, t, wins = search.budget // 10, 0, 0
        search.evaluate(search.sample(10))
        {loop}:
            {body}
            search.evaluate(search.amend(search.best + step * search.normal((10, search.dimension))))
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
    result = evomlp.minimize(lambda x: (x**2).sum(axis=1), [-5] * 3, 5, counting(loop, body), evaluations=1000)
    assert result.cut_schedule == cut


def test_check_warns_of_it():
    checks = checks_for(counting("for t in range(T)", f"step = 1 - t / T; {EXTRA}"))
    with pytest.warns(CheckWarning, match="ended at iteration 249 of 500"):
        next(check for check in checks if check.name == "finishes_its_schedule")()


@pytest.mark.parametrize("planned", ["search.budget // 10", "search.budget // 10 - 2"])
def test_failing_to_spend_a_budget_hides_no_other_check(planned, cli):
    name = counting("for t in range(T)", "step = 1 - t / T")
    source = Path("my.py").read_text().replace("search.budget // 10", planned)
    write("my.py", source.replace("search.evaluate(search.sample(10))", "T > 0 and search.evaluate(search.sample(5))"))
    first = checks_for(name)[0]
    with pytest.raises(CheckFailure, match="returned after"):
        first()
    verdicts = [
        line[:4] for line in cli("check", name, status=1).out.splitlines() if line[4:6] == "  " and line[0] != " "
    ]
    assert verdicts.count("FAIL") == 1 and len(verdicts) == len(checks_for(name))
