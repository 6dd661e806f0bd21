"""What an optimizer promises."""

import contextlib
import pickle
import random
import statistics
import tracemalloc
import typing
from dataclasses import replace
from functools import cache, partial

import numpy as np
from hypothesis import strategies as st

from evomlp.components import Optimizer
from evomlp.errors import InputError
from evomlp.references import as_options, resolve
from evomlp.search import GRADIENT_COST, EndedEarly, NoFiniteLoss
from evomlp.testing.promise import Broken, Inapplicable, Promises, for_all, on_case, require
from evomlp.testing.watched_runs import Case, Stuck, cases, trajectory, watch
from evomlp.usercode import scripts

PROMISES = Promises()


@PROMISES.add(
    "Loop until search.evaluate ends the run, or declare stops_early = True. "
    "Batches are (n, dimension)."
)
def spends_the_budget(optimizer: Optimizer) -> None:
    """It evaluates points of the right dimension until the budget is spent, and then stops."""

    def test(case: Case) -> None:
        result, trace = watch(optimizer, case, must_spend=True)
        paid = min(trace.points + GRADIENT_COST * trace.gradients, case.evaluations)
        counted = result.evaluations
        require(counted == paid, f"{counted} evaluations were counted for {paid} made")
        has_spent_all = paid == case.evaluations
        require(has_spent_all or optimizer.may_stop_early, f"it stopped after {paid} evaluations")
        if trace.gradients:
            require(optimizer.uses_gradient, "it takes gradients without declaring needs_gradient")

    budgets = st.sampled_from([1, 7, 50, 51, 1003]) | st.integers(1, 300)
    for_all(cases(evaluations=budgets), test)
    if not optimizer.may_stop_early:
        _outlasts_a_thousand_iterations(optimizer)


def _outlasts_a_thousand_iterations(optimizer: Optimizer) -> None:
    try:
        small = _with_option(optimizer, "population", 10)
    except InputError:
        on_case(Case(dimension=2, evaluations=30_000), partial(watch, optimizer, must_spend=True))
        return
    case = Case(dimension=2, evaluations=11_000)

    def test(_: object) -> None:
        try:
            watch(small, case, must_spend=True)
        except EndedEarly:
            raise
        except (Exception, Stuck):
            return  # Whatever else a small population breaks is for takes_any_population to name.

    on_case(f"population 10, {case}", test)


@PROMISES.add(
    "Steer by search.progress, the share of the budget spent, "
    "in place of a count of iterations such as t / T.",
    is_advice=True,
)
def finishes_its_schedule(optimizer: Optimizer) -> None:
    """If it counts its own iterations, it reaches the last of them."""

    def test(case: Case) -> None:
        result, _ = watch(optimizer, case)
        if result.conduct.cut_schedule:
            reached, planned = result.conduct.cut_schedule
            raise Broken(
                f"the budget ended at iteration {reached} of {planned}, so its last phase never ran"
            )

    on_case(Case(evaluations=5000), test)


@PROMISES.add(
    "Draw only from search.rng, search.uniform and search.chance; "
    "never from np.random.* or random.*."
)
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
    "Keep a run's state in local variables of run(), not on self, the class or a module; "
    "draw from search.rng."
)
def repeats_with_the_same_seed(optimizer: Optimizer) -> None:
    """The same seed gives the same run, whatever ran before; another seed gives another."""

    def test(case: Case) -> None:
        first = trajectory(optimizer, case)
        with_another_seed = trajectory(optimizer, replace(case, seed=case.seed + 1))
        second = trajectory(optimizer, case)
        require(second == first, "a second run with the same seed evaluated other points")
        require(with_another_seed != first, "two seeds evaluated the same points")

    for_all(cases(), test, examples=5)


@PROMISES.add(
    "Give a cutoff only where a higher loss is thrown away. If the run uses the losers' values, as "
    "a roulette wheel or a ranking does, give none."
)
def takes_the_same_path_with_cutoffs(optimizer: Optimizer) -> None:
    """It evaluates the same points whether losers come back as infinity or with their losses."""
    gave_cutoffs = set[bool]()

    def test(case: Case) -> None:
        _, trace = watch(optimizer, case)
        gave_cutoffs.add(trace.gave_cutoffs)
        if trace.gave_cutoffs:
            without = trajectory(optimizer, replace(case, heeds_cutoffs=False))
            require(trace.digest.hexdigest() == without, "its cutoffs changed its path")

    for_all(cases(("sphere", "stepped", "negative")), test, examples=6)
    on_case(Case(evaluations=3000, loss="valley"), test)
    if True not in gave_cutoffs:
        raise Inapplicable("it gives no cutoffs")


@PROMISES.add(
    "Pass moved points through search.amend and keep what it returns; "
    "guard divisions that can give NaN.",
    is_advice=True,
)
def stays_in_the_box(optimizer: Optimizer) -> None:
    """It proposes no point outside the box."""

    def test(case: Case) -> None:
        result, _ = watch(optimizer, case)
        strays = result.conduct.clipped
        seen = f"{strays} of its points were outside the box or held NaN, and were scored clipped"
        require(not strays, seen)

    for_all(cases(), test)


@PROMISES.add(
    "Carry the best point into the next population unchanged, or do not declare elitist = True."
)
def keeps_its_best(optimizer: Optimizer) -> None:
    """An optimizer that declares itself elitist never loses its best point."""
    if not optimizer.elitist:
        raise Inapplicable("it does not declare elitist = True")

    def test(case: Case) -> None:
        _, trace = watch(optimizer, case)
        bests = trace.batch_bests[:-1]  # The budget may cut the last batch short.
        rises = np.flatnonzero(np.diff(bests) > 0)
        if len(rises):
            raise Broken(f"the best loss of the population rose after generation {rises[0] + 1}")

    for_all(cases(), test)


@PROMISES.add(
    "Do not assume an even population; "
    "state the least one with Field(ge=...), so that less is refused."
)
def takes_any_population(optimizer: Optimizer) -> None:
    """It runs with odd and small populations, or refuses them up front."""
    if "population" not in type(optimizer).model_fields:
        raise Inapplicable("it has no population option")
    for population in (11, 21, 51, *range(5, 11), 4, 3, 2):
        with contextlib.suppress(InputError):
            _runs_with(_with_option(optimizer, "population", population), population)


def _runs_with(optimizer: Optimizer, population: int) -> None:
    case = Case(evaluations=max(100, 5 * population))
    on_case(f"population {population}, {case}", lambda _: watch(optimizer, case))


@PROMISES.add("Keep arrays two-dimensional, and guard cuts and choices that need two coordinates.")
def takes_one_dimension(optimizer: Optimizer) -> None:
    """It runs in one dimension."""
    on_a_line = cases().map(lambda case: replace(case, dimension=1))
    for_all(on_a_line, partial(watch, optimizer), examples=4)


@PROMISES.add(
    "Guard divisions by a sum or range of losses; evomlp.operators has merit and roulette that do."
)
def survives_ties_and_signs(optimizer: Optimizer) -> None:
    """Constant, zero, negative, tiny and huge losses break no weighting."""
    for loss in ("constant", "zero", "stepped", "negative", "huge", "tiny"):
        for_all(cases((loss,)), partial(_proposes_only_numbers, optimizer), examples=3)


@PROMISES.add(
    "search.evaluate gives infinity for NaN: "
    "rank losses, or pass them through evomlp.operators.finite."
)
def survives_losses_that_are_not_finite(optimizer: Optimizer) -> None:
    """Some or all losses may be NaN."""

    def test(case: Case) -> None:
        with contextlib.suppress(NoFiniteLoss):
            _proposes_only_numbers(optimizer, case)

    for loss in ("partly NaN", "all NaN"):
        for_all(cases((loss,)), test, examples=3)


def _proposes_only_numbers(optimizer: Optimizer, case: Case) -> None:
    result, _ = watch(optimizer, case)
    require(not result.conduct.not_numbers, f"{result.conduct.not_numbers} of its points held NaN")


@PROMISES.add(
    "Evaluate the moved points, keep the moves, and remember that lower losses are better."
)
def beats_random_search(optimizer: Optimizer) -> None:
    """On a shifted sphere, its median loss is below that of random search."""

    def test(case: Case) -> None:
        results = [watch(optimizer, replace(case, seed=seed))[0] for seed in range(3)]
        loss = statistics.median(result.loss for result in results)
        draws = np.random.default_rng(0).uniform(*case.box, (9, case.evaluations, case.dimension))
        random_loss = statistics.median(case.losses(points).min() for points in draws)
        # Without a margin, another random search would pass half of the time.
        seen = f"its median loss was {loss:.3g}, and random search's {random_loss:.3g}"
        require(loss < 0.75 * random_loss, seen)

    on_case(Case(dimension=10, evaluations=4000), test)


@PROMISES.add("Read the option in run(), or remove it.")
def heeds_its_options(optimizer: Optimizer) -> None:
    """Changing an option changes the run."""
    trials = [
        Case(evaluations=1500, loss="valley"),
        Case(evaluations=1500, loss="stepped"),
        Case(dimension=2, evaluations=6000),
    ]
    # An option may matter only once a switch is turned the other way.
    switches = [name for name, value in optimizer if isinstance(value, bool)]
    settings = [optimizer, *(turned for name in switches for turned in _variants(optimizer, name))]
    usual_trajectories = [cache(partial(trajectory, setting)) for setting in settings]
    for option, value in optimizer:
        variants = _variants(optimizer, option)
        is_heeded = any(
            trajectory(variant, case) != usual_trajectory(case)
            for setting, usual_trajectory in zip(settings, usual_trajectories, strict=True)
            for case in trials
            for variant in _variants(setting, option)
        )
        if variants and not is_heeded:
            tried = ", ".join(repr(getattr(variant, option)) for variant in variants)
            raise Broken(f"{option} = {tried} evaluated the same points as {value!r}")


@PROMISES.add("Keep no history of past populations.")
def holds_bounded_memory(optimizer: Optimizer) -> None:
    """Its memory does not grow as the budget is spent."""
    tracemalloc.start()
    try:
        _, trace = watch(optimizer, Case(dimension=30, evaluations=3000))
    finally:
        tracemalloc.stop()
    growth = trace.memory_by_third[2] - trace.memory_by_third[0]
    require(growth < 300_000, f"its memory grew by {growth / 1e3:.0f} kB in 2,000 evaluations")


@PROMISES.add(
    "Give options types that JSON can hold, "
    "and type one that is an optimizer as evomlp.OptimizerRef."
)
def travels(optimizer: Optimizer) -> None:
    """Its options survive a spec, and it survives the trip to a worker."""
    options = optimizer.model_dump(mode="json")
    with contextlib.suppress(InputError):  # A stage from a notebook has no name to be found by.
        restored = resolve(Optimizer, {"name": type(optimizer), **options})
        is_unchanged = restored.model_dump() == optimizer.model_dump()
        require(is_unchanged, f"its options changed on the way through {options}")
    for key, option in optimizer:
        if isinstance(option, Optimizer):
            require(options[key] != {}, "a stage dumps as {}")
    require(pickle.loads(scripts.pack(optimizer)) == optimizer, "it changed on the way to a worker")


def _with_option(optimizer: Optimizer, option: str, value: object) -> Optimizer:
    return resolve(Optimizer, as_options(optimizer) | {option: value})


def _variants(optimizer: Optimizer, option: str) -> list[Optimizer]:
    """Returns the optimizer with a few other values of one option, as far as it accepts them."""
    value = getattr(optimizer, option)
    variants = []
    for other in _other_values(value, type(optimizer).model_fields[option].annotation):
        if other != value:
            with contextlib.suppress(InputError):
                variants.append(_with_option(optimizer, option, other))
    return variants


def _other_values(value: object, annotation: object) -> list[object]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value // 2, value + 1, 1]
    if isinstance(value, float):
        return [value / 2, value + 1, value * 1000]
    if typing.get_origin(annotation) is typing.Literal:
        return list(typing.get_args(annotation))
    return [0.5, 7] if value is None else []
