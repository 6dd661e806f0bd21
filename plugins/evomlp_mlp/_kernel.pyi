from evomlp import Array

def score(
    setting: tuple[object, ...],
    kind: int,
    points: Array,
    results: Array,
    reordered_inputs: memoryview = ...,
    reordered_targets: memoryview = ...,
    limits: Array = ...,
    /,
) -> float: ...
def gradient(setting: tuple[object, ...], kind: int, point: Array, results: Array, /) -> float: ...
def instruction_sets() -> tuple[tuple[str, int], ...]: ...
