from evomlp import Array

def new_setting(
    variant: int,
    sizes: Array,
    hidden: int,
    output: int,
    slant: float,
    threshold: float,
    rows: int,
    inputs: Array,
    targets: Array,
    /,
) -> object: ...
def score(
    setting: object,
    kind: int,
    points: Array,
    results: Array,
    last_points: Array = ...,
    last_results: Array = ...,
    /,
) -> float: ...
def score_within(
    setting: object, kind: int, points: Array, results: Array, reordered: object, limits: Array, /
) -> float: ...
def gradient(setting: object, kind: int, point: Array, results: Array, /) -> float: ...
def instruction_sets() -> tuple[tuple[str, int], ...]: ...
