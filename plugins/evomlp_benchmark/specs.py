"""The studies of a benchmark, as ordinary specs. The name of each is also that of its folder."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from evomlp import InputError, Optimizer, toolkit
from evomlp_functions.audit import audit_spec
from evomlp_functions.competitions import CEC2022

Spec = dict[str, Any]
AUDIT, CEC, CLASSIC, DESIGNS = "audit", "cec2022", "classic", "designs"
NETWORKS, ABLATION, SENSITIVITY = "networks", "ablation", "sensitivity"

USUAL_RIVALS = ("pso", "gwo", "de", "ga", "mvo")
STRONG_RIVALS = ("l-shade", "cma-es")
STRONG_RIVALS_ON_NETWORKS = ("l-shade", "sep-cma-es", "adam")
"""The full CMA-ES is too slow for hundreds of weights, and a referee will ask for a gradient."""
DATASETS = ("iris", "wine", "wdbc", "diabetes")
"""They need no download."""
_MOST_SWITCHES, _MOST_NUMBERS = 8, 4


@dataclass(frozen=True)
class Size:
    """How much a benchmark runs.

    Attributes:
        runs: Of each optimizer on each problem.
        folds: Of the networks' cross-validation, which is repeated to make up the runs.
        on_functions: The evaluations of a run on a test function, in the ablation too.
        on_others: Those on a design or a network, and in the sensitivity study.
        audit_runs: The runs of the audit.
        audit_evaluations: The evaluations of each.
    """

    runs: int
    folds: int
    on_functions: int
    on_others: int
    audit_runs: int
    audit_evaluations: int


FULL = Size(30, 10, 30_000, 15_000, 10, 50_000)
QUICK = Size(10, 10, 3_000, 3_000, 2, 10_000)
"""With fewer than ten runs, no test against eight rivals could be significant."""


def specs_for(optimizer: Optimizer, size: Size) -> dict[str, Spec]:
    """Returns the studies of an optimizer, in the order in which they run."""
    entry = toolkit.describe(optimizer, defaults=False) | {"label": label_of(optimizer)}
    specs = {AUDIT: audit_spec(entry, size.audit_runs, size.audit_evaluations)}
    networks = {"datasets": list(DATASETS), "split": {"folds": size.folds}}

    def add(name: str, problems: Spec, evaluations: int, others: list[Any]) -> None:
        if others:
            specs[name] = {
                "name": name,
                "runs": size.runs,
                "budget": {"evaluations": evaluations},
                **problems,
                "optimizers": [entry, *others],
                "proposed": entry["label"],
            }

    def rivals(strong: tuple[str, ...]) -> list[Any]:
        return [name for name in (*USUAL_RIVALS, *strong) if name != entry["label"]]

    sample = networks
    if not optimizer.uses_gradient:
        suite, functions, sample = _functions()
        add(suite, functions, size.on_functions, rivals(STRONG_RIVALS))
        add(DESIGNS, {"problems": ["design"]}, size.on_others, rivals(STRONG_RIVALS))
    add(NETWORKS, networks, size.on_others, rivals(STRONG_RIVALS_ON_NETWORKS))
    add(ABLATION, sample, size.on_functions, list(_switched(optimizer, entry)))
    add(SENSITIVITY, sample, size.on_others, list(_retuned(optimizer, entry)))
    return specs


def label_of(optimizer: Optimizer) -> str:
    """Returns its name, with its options only if a rival has that name too."""
    name = toolkit.short_name(optimizer)
    if name not in (*USUAL_RIVALS, *STRONG_RIVALS, *STRONG_RIVALS_ON_NETWORKS):
        return name
    if optimizer == toolkit.resolve(Optimizer, name):
        return name
    spelt = toolkit.spell(toolkit.describe(optimizer, defaults=False))
    return spelt if spelt != name else f"{name} (proposed)"


def switches_of(optimizer: Optimizer) -> dict[str, bool]:
    """Returns its options that are true or false."""
    return {name: value for name, value in optimizer if isinstance(value, bool)}


def numbers_of(optimizer: Optimizer) -> dict[str, float]:
    """Returns its options that are numbers, and so can be halved and doubled."""
    return {name: value for name, value in optimizer if type(value) in (int, float) and value}


def _functions() -> tuple[str, Spec, Spec]:
    """Returns the suite's name, all its functions, and one function of each kind among them."""
    if CEC2022.is_installed():
        # These are a unimodal, a multimodal, a hybrid and a composition function.
        sample = {"name": "cec2022", "function": [1, 4, 7, 10]}
        whole = {"problems": ["cec2022"], "dimension": 10}
        return CEC, whole, whole | {"problems": [sample]}
    # These are the sphere, Rosenbrock's, Rastrigin's and Ackley's function.
    sample = {"name": "classic", "function": [1, 5, 9, 10]}
    scalable = {"name": "classic", "function": list(range(1, 14))}
    whole = {"problems": [scalable], "dimension": 10, "shifted": True, "stop_at": 1e-8}
    return CLASSIC, whole, whole | {"problems": [sample]}


def _switched(optimizer: Optimizer, entry: Spec) -> Iterator[Spec]:
    """Yields the optimizer with each switch turned the other way, and then with all of them off."""
    switches = dict(list(switches_of(optimizer).items())[:_MOST_SWITCHES])
    changes = {
        f"{'without' if is_on else 'with'} {name}": {name: not is_on}
        for name, is_on in switches.items()
    }
    if sum(switches.values()) > 1:
        changes["with no switch"] = dict.fromkeys(switches, False)
    for label, change in changes.items():
        if _accepts(optimizer, change):
            yield entry | change | {"label": f"{entry['label']} {label}"}


def _retuned(optimizer: Optimizer, entry: Spec) -> Iterator[Spec]:
    """Yields the optimizer with each of its first numbers halved, and doubled."""
    for name, value in list(numbers_of(optimizer).items())[:_MOST_NUMBERS]:
        if isinstance(value, int):
            others: list[float] = [value // 2, 2 * value]
        else:
            # A number below 1 is often a probability, and stays below it.
            doubled = min(2 * value, (value + 1) / 2) if 0 < value < 1 else 2 * value
            others = [float(f"{other:.6g}") for other in (value / 2, doubled)]
        for other in others:
            if other not in (0, value) and _accepts(optimizer, {name: other}):
                yield entry | {name: other, "label": f"{entry['label']} with {name}={other}"}


def _accepts(optimizer: Optimizer, change: Spec) -> bool:
    try:
        toolkit.resolve(Optimizer, toolkit.as_options(optimizer) | change)
    except InputError:
        return False
    return True
