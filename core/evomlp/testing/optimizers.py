"""What an optimizer promises."""

import contextlib
import pickle
import random
import statistics
import tracemalloc
import typing
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from evomlp import scripts
from evomlp.components import Optimizer
from evomlp.errors import EndedEarly, InputError, SearchError
from evomlp.references import as_options, resolve
from evomlp.search import GRADIENT_COST
from evomlp.testing.promise import Broken, Inapplicable, Promises, for_all, on_case, require
from evomlp.testing.trials import Case, Stuck, cases, trajectory, watch

PROMISES = Promises()


@PROMISES.add("Loop until search.evaluate ends the run, or declare stops_early = True. Batches are (n, dimension).")
def spends_the_budget(optimizer: Optimizer) -> None:
    """It evaluates points of the right dimension until the budget is spent, whatever the budget."""

    def test(case: Case) -> None:
        result, trace = watch(optimizer, case, must_spend=True)
        paid = min(trace.points + GRADIENT_COST * trace.gradients, case.evaluations)
        require(result.evaluations == paid, f"{result.evaluations} evaluations were counted for {paid} made")
        require(paid == case.evaluations or optimizer.may_stop_early, f"it stopped after {paid} evaluations")
        require(not trace.gradients or optimizer.uses_gradient, "it takes gradients without declaring needs_gradient")

    for_all(cases(evaluations=st.sampled_from([1, 7, 50, 51, 1003]) | st.integers(1, 300)), test)
    if not optimizer.may_stop_early:
        _outlasts_a_thousand_iterations(optimizer)


def _outlasts_a_thousand_iterations(optimizer: Optimizer) -> None:
    """A small population makes that quick. Whatever else it breaks is for takes_any_population to name."""
    small, case = optimizer, Case(dimension=2, evaluations=30_000)
    with contextlib.suppress(InputError):
        small, case = _with(optimizer, "population", 10), replace(case, evaluations=11_000)

    def test(_: object) -> None:
        try:
            watch(small, case, must_spend=True)
        except (Exception, Stuck) as error:
            if isinstance(error, EndedEarly) or small is optimizer:
                raise

    on_case(case if small is optimizer else f"population 10, {case}", test)


@PROMISES.add(
    "Steer by search.progress, the share of the budget spent, in place of a count of iterations such as t / T.",
    is_advice=True,
)
def finishes_its_schedule(optimizer: Optimizer) -> None:
    """If it counts its own iterations, it reaches the last of them."""

    def test(case: Case) -> None:
        if cut := watch(optimizer, case)[0].cut_schedule:
            raise Broken(f"the budget ended at iteration {cut[0]} of {cut[1]}, so its last phase never ran")

    on_case(Case(evaluations=5000), test)


@PROMISES.add("Draw only from search.rng, search.uniform and search.chance; never from np.random.* or random.*.")
def leaves_global_generators_alone(optimizer: Optimizer) -> None:
    """It neither draws from nor seeds NumPy's and Python's global generators."""

    def state() -> bytes:
        return pickle.dumps((np.random.get_state(), random.getstate()))  # noqa: NPY002

    def test(case: Case) -> None:
        before = state()
        watch(optimizer, case)
        require(state() == before, "a global generator's state changed during the run")

    for_all(cases(), test, examples=4)


@PROMISES.add(
    "Keep a run's state in local variables of run(), not on self, the class or a module; draw from search.rng."
)
def repeats_with_the_same_seed(optimizer: Optimizer) -> None:
    """The same seed gives the same run, whatever ran before; another seed gives another."""

    def test(case: Case) -> None:
        first = trajectory(optimizer, case)
        other = trajectory(optimizer, replace(case, seed=case.seed + 1))
        require(trajectory(optimizer, case) == first, "a second run with the same seed evaluated other points")
        require(other != first, "two seeds evaluated the same points")

    for_all(cases(), test, examples=5)


@PROMISES.add(
    "Pass moved points through search.amend and keep what it returns; guard divisions that can give NaN.",
    is_advice=True,
)
def stays_in_the_box(optimizer: Optimizer) -> None:
    """It proposes no point outside the box."""

    def test(case: Case) -> None:
        strays = watch(optimizer, case)[0].clipped
        require(not strays, f"{strays} of its points were outside the box or held NaN, and were scored clipped")

    for_all(cases(), test)


@PROMISES.add("Carry the best point into the next population unchanged, or do not declare elitist = True.")
def keeps_its_best(optimizer: Optimizer) -> None:
    """An optimizer that declares itself elitist never loses its best point."""
    if not optimizer.elitist:
        raise Inapplicable("it does not declare elitist = True")

    def test(case: Case) -> None:
        bests = watch(optimizer, case)[1].batch_bests[:-1]  # The budget may cut the last batch short.
        rises = np.flatnonzero(np.diff(bests) > 0)
        require(not len(rises), f"the best loss of the population rose after generation {rises[:1] + 1}")

    for_all(cases(), test)


@PROMISES.add("Do not assume an even population; state the least one with Field(ge=...), so that less is refused.")
def takes_any_population(optimizer: Optimizer) -> None:
    """It runs with odd and small populations, or refuses them up front."""
    if "population" not in type(optimizer).model_fields:
        raise Inapplicable("it has no population option")
    for population in (11, 21, 51, *range(5, 11), 4, 3, 2):
        with contextlib.suppress(InputError):
            changed = _with(optimizer, "population", population)
            case = Case(evaluations=max(100, 5 * population))
            on_case(f"population {population}, {case}", lambda _, o=changed, c=case: watch(o, c))  # type: ignore[misc]


@PROMISES.add("Keep arrays two-dimensional, and guard cuts and choices that need two coordinates.")
def takes_one_dimension(optimizer: Optimizer) -> None:
    """It runs in one dimension."""
    for_all(cases().map(lambda case: replace(case, dimension=1)), lambda case: watch(optimizer, case), examples=4)


@PROMISES.add("Guard divisions by a sum or spread of losses; evomlp.operators has merit and roulette that do.")
def survives_ties_and_signs(optimizer: Optimizer) -> None:
    """Constant, zero, negative, tiny and huge losses break no weighting."""
    for loss in ("constant", "zero", "stepped", "negative", "huge", "tiny"):
        for_all(cases((loss,)), lambda case: _runs_as_cleanly(optimizer, case), examples=3)


@PROMISES.add("search.evaluate gives infinity for NaN: rank losses, or pass them through evomlp.operators.finite.")
def survives_losses_that_are_not_finite(optimizer: Optimizer) -> None:
    """Some or all losses may be NaN."""

    def test(case: Case) -> None:
        try:
            _runs_as_cleanly(optimizer, case)
        except SearchError as error:
            if "finite loss" not in str(error):
                raise

    for loss in ("partly NaN", "all NaN"):
        for_all(cases((loss,)), test, examples=3)


@PROMISES.add("Evaluate the moved points, keep the moves, and remember that lower losses are better.")
def beats_random_search(optimizer: Optimizer) -> None:
    """On a shifted sphere, its median loss is below that of random search."""
    trials = [Case(dimension=10, evaluations=4000, seed=seed) for seed in range(3)]

    def test(case: Case) -> None:
        own = statistics.median(watch(optimizer, each)[0].loss for each in trials)
        draws = np.random.default_rng(0).uniform(*case.box, (9, case.evaluations, case.dimension))
        blind = statistics.median(case.losses(points).min() for points in draws)
        # Without a margin, another random search would pass half of the time.
        require(own < 0.75 * blind, f"its median loss was {own:.3g}, and random search's {blind:.3g}")

    on_case(trials[0], test)


@PROMISES.add("Read the option in run(), or remove it.")
def heeds_its_options(optimizer: Optimizer) -> None:
    """Changing an option changes the run."""
    trials = [
        Case(evaluations=1500, loss="valley"),
        Case(evaluations=1500, loss="stepped"),
        Case(dimension=2, evaluations=6000),
    ]
    usual: dict[Case, str] = {}

    def differs(changed: Optimizer, case: Case) -> bool:
        if case not in usual:
            usual[case] = trajectory(optimizer, case)
        return trajectory(changed, case) != usual[case]

    for option, _ in optimizer:
        changes = list(_changes(optimizer, option))
        if changes and not any(differs(changed, case) for case in trials for changed in changes):
            values = ", ".join(repr(getattr(changed, option)) for changed in changes)
            raise Broken(f"{option} = {values} evaluated the same points as {getattr(optimizer, option)!r}")


@PROMISES.add("Keep no history of past populations.")
def holds_bounded_memory(optimizer: Optimizer) -> None:
    """Its memory does not grow as the budget is spent."""
    tracemalloc.start()
    try:
        early, _, late = watch(optimizer, Case(dimension=30, evaluations=3000))[1].memory_by_third
    finally:
        tracemalloc.stop()
    require(late - early < 300_000, f"its memory grew by {(late - early) / 1e3:.0f} kB in 2,000 evaluations")


@PROMISES.add("Give options types that JSON can hold, and type one that is an optimizer as evomlp.OptimizerRef.")
def travels(optimizer: Optimizer) -> None:
    """Its options survive a spec, and it survives the trip to a worker."""
    options = optimizer.model_dump(mode="json")
    with contextlib.suppress(InputError):  # A stage from a notebook has no name to be found by.
        restored = resolve(Optimizer, {"name": type(optimizer), **options})
        require(restored.model_dump() == optimizer.model_dump(), f"its options changed on the way through {options}")
    require({} not in [options[key] for key, value in optimizer if isinstance(value, Optimizer)], "a stage dumps as {}")
    require(pickle.loads(scripts.pack(optimizer)) == optimizer, "it changed on the way to a worker")


def _runs_as_cleanly(optimizer: Optimizer, case: Case) -> None:
    broken = watch(optimizer, case)[1].broken_points
    require(not broken, f"{broken} of its points held NaN")


def _with(optimizer: Optimizer, option: str, value: object) -> Optimizer:
    return resolve(Optimizer, as_options(optimizer) | {option: value})


def _changes(optimizer: Optimizer, option: str) -> Iterator[Optimizer]:
    value, annotation = getattr(optimizer, option), type(optimizer).model_fields[option].annotation
    candidates: list[object] = []
    if isinstance(value, bool):
        candidates = [not value]
    elif isinstance(value, int):
        candidates = [value // 2, value + 1, 1]
    elif isinstance(value, float):
        candidates = [value / 2, value + 1, value * 1000]
    elif typing.get_origin(annotation) is typing.Literal:
        candidates = list(typing.get_args(annotation))
    elif value is None:
        candidates = [0.5, 7]
    for candidate in candidates:
        with contextlib.suppress(InputError):
            if candidate != value:
                yield _with(optimizer, option, candidate)
