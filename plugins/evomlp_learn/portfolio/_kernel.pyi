from typing import Any

def instruction_sets() -> tuple[str, ...]: ...
def lbfgs(job: tuple[Any, ...], decays: Any, evaluations: int, point: Any, /) -> float: ...
def adam(
    job: tuple[Any, ...],
    order: Any,
    schedule: Any,
    rates: Any,
    decays: Any,
    masks: Any,
    taken_before: int,
    averaging: float,
    state: Any,
    /,
) -> None: ...
def logits(job: tuple[Any, ...], point: Any, out: Any, /) -> None: ...
