"""Shortens full paths, which in a shared report would give away its author's name and folders."""

import re
from collections.abc import Sequence
from typing import Any

# A full path starts with a slash, a drive letter or the two backslashes of a network share.
_ROOT = r"(?:/|[A-Za-z]:[/\\]|\\\\)(?=\S)"
# These match all but the last name of a path: one that is the whole text, and one within a text.
_WHOLE_PATH = re.compile(rf"^{_ROOT}.*[/\\](?=.)")
_PATH_IN_TEXT = re.compile(rf"""(?<![^\s='"(\[,]){_ROOT}[^'",:\]]*[/\\]""")
_MOST_FOLDERS_KEPT = 20


def without_folders(value: Any, folders_kept: int = 0) -> Any:
    """Removes the folders from every full path in a text or in JSON data.

    Args:
        value: A string, or lists and dicts that hold strings. Anything else is left as it is.
        folders_kept: How many of each path's last folders to keep.

    Returns:
        A copy of the value with the shorter paths.

    Example:
        >>> without_folders({"path": "/home/ada/data/pumps.csv"}, folders_kept=1)
        {'path': 'data/pumps.csv'}
    """

    def last_folders(match: re.Match[str]) -> str:
        if not folders_kept:
            return ""
        folders = re.findall(r"[^/\\]+", match[0])
        return "".join(f"{name}/" for name in folders[-folders_kept:])

    if isinstance(value, dict):
        return {key: without_folders(item, folders_kept) for key, item in value.items()}
    if isinstance(value, list):
        return [without_folders(item, folders_kept) for item in value]
    if isinstance(value, str):
        pattern = _WHOLE_PATH if _WHOLE_PATH.match(value) else _PATH_IN_TEXT
        return pattern.sub(last_folders, value)
    return value


def with_fewest_folders(labels: Sequence[str]) -> list[str]:
    """Returns the labels with only as many folders of each full path as tell them apart."""
    for folders_kept in range(_MOST_FOLDERS_KEPT):
        shortened = without_folders(list(labels), folders_kept)
        if len(set(shortened)) == len(set(labels)):
            return shortened
    return list(labels)
