"""Finds the problems that rest on the same data, and so are one piece of evidence, not several."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence


class Sources:
    """Meets a study's problems in order, and remembers where each part of their data first was."""

    def __init__(self) -> None:
        self._owners = defaultdict[str, dict[Hashable, str]](dict)
        self._sizes: dict[tuple[str, str], int] = {}
        self._sources: dict[str, str] = {}

    def add(self, label: str, digests: Mapping[str, Sequence[Hashable]]) -> str | None:
        """Returns the label of the first problem so far with these data, if there is one.

        Args:
            label: Of the problem.
            digests: What its `data_digests` gave.
        """
        matches = [self._match(label, kind, parts) for kind, parts in digests.items()]
        match = next(filter(None, matches), None)
        self._sources[label] = self._sources[match] if match else label
        return self._sources[match] if match else None

    def _match(self, label: str, kind: str, parts: Sequence[Hashable]) -> str | None:
        """Returns a problem that shares most of its own parts of this kind, or of this one's."""
        owners = self._owners[kind]
        shared = Counter(owners[part] for part in dict.fromkeys(parts) if part in owners)
        self._sizes[kind, label] = len(parts)
        for part in parts:
            owners.setdefault(part, label)
        for other, count in shared.most_common():
            if 2 * count > min(len(parts), self._sizes[kind, other]):
                return other
        return None
