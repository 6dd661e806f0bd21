import numpy as np
import pytest

import evomlp
from evomlp.references import resolve
from evomlp.testing import checks_for

mealpy = pytest.importorskip("mealpy")


def sphere(points):
    return ((points - 3) ** 2).sum(axis=-1)


def test_the_bridge_runs_what_mealpy_itself_would():
    search = evomlp.Search(evomlp.Instance(sphere, [-10] * 4, 10, seed=1), 10 * 121)
    twin = evomlp.Search(evomlp.Instance(sphere, [-10] * 4, 10, seed=1), 1)
    problem = {
        "obj_func": sphere,
        "bounds": mealpy.FloatVar([-10] * 4, [10] * 4),
        "minmax": "min",
        "log_to": None,
    }
    native = mealpy.GWO.OriginalGWO(epoch=120, pop_size=10)
    best = native.solve(
        problem, starting_solutions=twin.sample(10), seed=int(twin.rng.integers(2**32))
    )
    bridge = resolve(evomlp.Optimizer, "mealpy[algorithm=GWO.OriginalGWO,population=10]")
    result = search.run(bridge)
    np.testing.assert_array_equal(result.best, best.solution)


def test_an_algorithm_that_uses_the_global_generator_still_repeats():
    names = {"spends_the_budget", "repeats_with_the_same_seed", "leaves_global_generators_alone"}
    checks = [check for check in checks_for("mealpy[algorithm=DE.JADE]") if check.name in names]
    assert {check.name: check() for check in checks} == dict.fromkeys(names)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("algorithm=GWO.OrignalGWO", "Did you mean 'GWO.OriginalGWO'"),
        ('algorithm=PSO.OriginalPSO,options={"c11":1}', "Did you mean 'c1'"),
        ("population=2", "refuses population 2"),
    ],
)
def test_mistakes_are_refused_up_front(options, message):
    with pytest.raises(evomlp.InputError, match=message):
        resolve(evomlp.Optimizer, f"mealpy[{options}]")
