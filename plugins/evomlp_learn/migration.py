"""Brings what released formats stored about a model to today's form."""

from collections.abc import Collection
from typing import Any

from evomlp_tables.layout import name_key

# Model files and study stores of format 1 kept a bound for each column, and took these to mean empty below it.
_CODES_BELOW_THE_BOUND = (-999, -999.9, -999.25, -9999, -9999.9, -99999)
_OVERLOADS = (9.9e37, 9.91e37, -9.9e37)


def manifest_from_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """Returns the model.json of format 2 that predicts what this one did."""
    rest = {key: value for key, value in manifest.items() if key != "habits"}
    encoding, reading = encoding_from_format_1(manifest["encoding"], manifest["habits"])
    return rest | {"version": 2, "encoding": encoding, "reading": reading}


def encoding_from_format_1(encoding: dict[str, Any], habits: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns an encoding and a table's schema, both as JSON, from an encoding and the "habits" of format 1."""
    style, lenient = habits.get("style", {}), set(map(name_key, habits.get("lenient", ())))
    codes, columns = [], {}
    for stored in encoding["columns"]:
        codes.append({key: value for key, value in stored.items() if key != "codes_below"})
        if stored["kind"] == "date":
            columns[stored["name"]] = {"date_order": style.get("dates"), "first_year": 1969}
        elif stored["kind"] == "number":
            columns[stored["name"]] = {
                "unit": habits.get("units", {}).get(stored["name"]),
                "is_lenient": name_key(stored["name"]) in lenient,
                "gap_codes": _gap_codes(stored.get("codes_below")),
            }
    reading = {
        "separator": style.get("separator", ""),
        "decimal": style.get("decimal"),
        "positions": habits.get("positions", ()),
        "missing": habits.get("missing", ()),
        "columns": columns,
    }
    return encoding | {"columns": codes}, reading


def habits_of_entry(entry: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Returns what a study with no record of the reading still tells of it, from its spec and its columns' names."""
    options = entry if entry["name"] == "table" else {}
    # A headerless file's names say where each column stands.
    numbers = [int(name[6:]) for name in names if name.startswith("column") and name[6:].isdecimal()]
    positions = [f"column{index + 1}" for index in range(max(numbers))] if len(numbers) == len(names) else []
    return {
        "positions": positions,
        "missing": options.get("missing", ()),
        "lenient": options.get("number", ()),
        "style": {"decimal": options.get("decimal"), "dates": options.get("dates")},
    }


def _gap_codes(bound: float | None) -> list[float]:
    return [] if bound is None else [*(code for code in _CODES_BELOW_THE_BOUND if code < bound), *_OVERLOADS]
