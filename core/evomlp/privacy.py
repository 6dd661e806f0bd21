"""A report is shared, and a full path tells of its author's name and folders. So reports show files by name."""

import re
from collections.abc import Sequence
from typing import Any

_ROOT = r"(?:/|[A-Za-z]:[/\\]|\\\\)(?=\S)"
_WHOLE_PATH = re.compile(rf"^{_ROOT}.*[/\\](?=.)")
_PATH_IN_TEXT = re.compile(rf"""(?<![^\s='"(\[,]){_ROOT}[^'",:\]]*[/\\]""")
_MOST_FOLDERS_KEPT = 20


def without_folders(value: Any, folders_kept: int = 0) -> Any:
    """A copy of some text, or of JSON, in which each full path has lost all but its last folders."""

    def last_folders(match: re.Match[str]) -> str:
        folders = re.findall(r"[^/\\]+", match[0])
        return "".join(f"{name}/" for name in folders[-folders_kept:]) if folders_kept else ""

    if isinstance(value, dict):
        return {key: without_folders(item, folders_kept) for key, item in value.items()}
    if isinstance(value, list):
        return [without_folders(item, folders_kept) for item in value]
    if isinstance(value, str):
        return (_WHOLE_PATH if _WHOLE_PATH.match(value) else _PATH_IN_TEXT).sub(last_folders, value)
    return value


def with_fewest_folders(labels: Sequence[str]) -> list[str]:
    """The labels, with only as many folders of each full path as it takes to tell them apart."""
    for folders_kept in range(_MOST_FOLDERS_KEPT):
        shortened = without_folders(list(labels), folders_kept)
        if len(set(shortened)) == len(set(labels)):
            return shortened
    return list(labels)
