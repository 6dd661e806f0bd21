"""Converts what format 1 of model files and study stores holds about a model to format 2.

Format 1 records how a table was read under the key "habits". Format 2 has a `TableSchema` instead.
"""

import json
from collections.abc import Collection
from typing import Any

from evomlp_tables.layout import name_key

# Format 1 has a bound for each column. These numbers mean empty if they lie below it.
_CODES_BELOW_THE_BOUND = (-999, -999.9, -999.25, -9999, -9999.9, -99999)
# These readings of an overloaded instrument mean empty in any column that has a bound.
_OVERLOADS = (9.9e37, 9.91e37, -9.9e37)


def manifest_from_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """Returns the model.json of format 2 that predicts the same as one of format 1."""
    unchanged = {key: value for key, value in manifest.items() if key != "habits"}
    encoding, reading = encoding_from_format_1(manifest["encoding"], manifest["habits"])
    members = [
        {"model": _options_of_network(member["network"]), "share": member["share"]}
        for member in manifest["members"]
    ]
    return unchanged | {"version": 2, "encoding": encoding, "reading": reading, "members": members}


def _options_of_network(network: dict[str, Any]) -> dict[str, Any]:
    """Format 1 holds only perceptrons, each with the sizes of all its layers."""
    options = {key: value for key, value in network.items() if key != "sizes"}
    return {"name": "mlp", "hidden": network["sizes"][1:-1], **options}


def encoding_from_format_1(
    encoding: dict[str, Any], habits: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns an `Encoding` and a `TableSchema` as JSON, from format 1's encoding and "habits"."""
    style = habits.get("style", {})
    lenient_keys = {name_key(name) for name in habits.get("lenient", ())}
    codes = []
    column_schemas = {}
    for code in encoding["columns"]:
        codes.append({key: value for key, value in code.items() if key != "codes_below"})
        if code["kind"] == "date":
            column_schemas[code["name"]] = {"date_order": style.get("dates"), "first_year": 1969}
        elif code["kind"] == "number":
            column_schemas[code["name"]] = {
                "unit": habits.get("units", {}).get(code["name"]),
                "is_lenient": name_key(code["name"]) in lenient_keys,
                "gap_codes": _gap_codes(code.get("codes_below")),
            }
    reading = {
        "separator": style.get("separator", ""),
        "code_page": _code_page(encoding),
        "decimal": style.get("decimal"),
        "positions": habits.get("positions", ()),
        "missing": habits.get("missing", ()),
        "columns": column_schemas,
    }
    return encoding | {"columns": codes}, reading


def _code_page(encoding: dict[str, Any]) -> str:
    """Format 1 read text in one of two code pages, and its names and values show which."""
    text = json.dumps(encoding, ensure_ascii=False)
    if not text.isascii():
        for code_page in ("cp1252", "cp1251"):
            if text.encode(code_page, errors="ignore").decode(code_page) == text:
                return code_page
    return ""


def habits_of_entry(entry: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Reconstructs the "habits" of format 1 for a study that has no record of its reading.

    Args:
        entry: The dataset's entry in the study's spec.
        names: The names of the dataset's columns, the target included.
    """
    options = entry if entry["name"] == "table" else {}
    return {
        "positions": _positions(names),
        "missing": options.get("missing", ()),
        "lenient": options.get("number", ()),
        "style": {"decimal": options.get("decimal"), "dates": options.get("dates")},
    }


def _positions(names: Collection[str]) -> list[str]:
    """Returns "column1", "column2" and so on if the names are those of a file without a header."""
    numbers = []
    for name in names:
        digits = name.removeprefix("column")
        if not name.startswith("column") or not digits.isdecimal():
            return []
        numbers.append(int(digits))
    return [f"column{number}" for number in range(1, max(numbers) + 1)]


def _gap_codes(bound: float | None) -> list[float]:
    if bound is None:
        return []
    codes = [code for code in _CODES_BELOW_THE_BOUND if code < bound]
    return [*codes, *_OVERLOADS]
