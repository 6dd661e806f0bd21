"""The what-if panel: a field for each input, and the model as data for what_if.js to compute."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from evomlp_learn.cells import as_cell, hints_on, typical_value, with_unit
from evomlp_learn.exportable import members_as_layers
from evomlp_learn.model import TrainedModel
from evomlp_learn.outside import usual_range
from evomlp_learn.reports.charts import templates
from evomlp_report.document import Html
from evomlp_tables.gaps import LEAST_IN_NINES, NINES
from evomlp_training.encoding import CategoryCode, NumberCode

_FIELDS_IN_VIEW = 12


def panel(model: TrainedModel, order: Sequence[str]) -> Html:
    """Returns the panel of a model from `train`, with the inputs in this order."""
    fields = {
        code.name: {"index": index, "code": code, **_field_of(model, code)}
        for index, code in enumerate(model.encoding.columns)
    }
    return Html(
        templates()
        .get_template("what_if.html.jinja")
        .render(
            model=model,
            fields=[fields[name] for name in order],
            in_view=_FIELDS_IN_VIEW,
            titles=[with_unit(model, name) for name in model.targets],
            hints=hints_on(model),
            data=_as_data(model),
        )
    )


def _field_of(model: TrainedModel, code: NumberCode | CategoryCode) -> dict[str, Any]:
    if isinstance(code, CategoryCode):
        return {"title": code.name, "levels": (*code.known, *code.levels)}
    assert model.region
    extent, value = model.region.extents[code.name], typical_value(model, code)
    length = extent.high - extent.low
    step = 1 if extent.is_whole else 10.0 ** np.floor(np.log10(length / 200 or 1))
    return {
        "title": with_unit(model, code.name),
        "value": value,
        "text": as_cell(model, code, value) if code.kind == "date" else f"{value:.12g}",
        "low": f"{np.ceil(extent.low / step - 1e-9) * step:.12g}",
        "high": f"{extent.high:.12g}",
        "step": f"{step:.12g}",
    }


def _as_data(model: TrainedModel) -> dict[str, Any]:
    encoding = model.encoding
    return {
        "columns": [
            code.model_dump() | model.reading.of(code.name).model_dump()
            for code in encoding.columns
        ],
        "targets": [code.model_dump() for code in encoding.target_codes],
        "members": [
            {"layers": _layers(layers), "share": share}
            for layers, share in members_as_layers(model)
        ],
        "margins": [
            {"layers": _layers(margin.noise.layers), "perDisagreement": margin.per_disagreement}
            for margin in model.margins
        ],
        "decision": model.decision.model_dump(),
        "ellipsoid": model.ellipsoid and model.ellipsoid.model_dump(),
        "ranges": [
            None if code.kind == "category" else usual_range(code) for code in encoding.columns
        ],
        "nines": {"least": LEAST_IN_NINES, "fractions": NINES},
    }


def _layers(layers: Sequence[object]) -> list[dict[str, Any]]:
    return [
        {"kind": type(layer).__name__} | {name: _packed(x) for name, x in vars(layer).items()}
        for layer in layers
    ]


def _packed(value: object) -> object:
    """Returns an array as base64, row after row, in as few bytes as keep it exact."""
    if not isinstance(value, np.ndarray):
        return value
    size = 4 if (value.astype(np.float32) == value).all() else 8
    return {"size": size, "bytes": base64.b64encode(value.astype(f"<f{size}").tobytes()).decode()}
