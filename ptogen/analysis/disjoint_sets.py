"""Union-find."""

from collections.abc import Hashable


class DisjointSets:
    def __init__(self) -> None:
        self._parents: dict[Hashable, Hashable] = {}

    def find(self, key: Hashable) -> Hashable:
        parents = self._parents
        while (parent := parents.setdefault(key, key)) != key:
            parents[key] = parents[parent]
            key = parent
        return key

    def union(self, first: Hashable, *others: Hashable) -> None:
        for other in others:
            self._parents[self.find(other)] = self.find(first)
