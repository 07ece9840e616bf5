"""Lines up two sequences in about linear time. difflib is quadratic on the many equal steps of a kernel."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Sequence

Match = tuple[int, int]


def _candidates(left: Sequence[Hashable], right: Sequence[Hashable], rows: range, columns: range) -> list[Match]:
    """Pairs each key's occurrences in order. Keys that are as frequent on both sides are the surer anchors."""
    places: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, (keys, indices) in enumerate([(left, rows), (right, columns)]):
        for index in indices:
            places[keys[index]][side].append(index)
    shared = [each for each in places.values() if all(each)]
    even = [each for each in shared if len(each[0]) == len(each[1])]
    return sorted(pair for each in even or shared for pair in zip(*each, strict=False))


def _longest_rising(pairs: list[Match]) -> list[Match]:
    tails: list[int] = []
    ends: list[int] = []
    previous = []
    for index, (_, column) in enumerate(pairs):
        length = bisect_left(tails, column)
        previous.append(ends[length - 1] if length else -1)
        tails[length : length + 1], ends[length : length + 1] = [column], [index]
    chain, index = [], ends[-1] if ends else -1
    while index >= 0:
        chain.append(pairs[index])
        index = previous[index]
    return chain[::-1]


def gaps(matches: Sequence[Match], rows: range, columns: range) -> list[tuple[range, range]]:
    """What lies before each match, and after the last."""
    starts = [(rows.start - 1, columns.start - 1), *matches]
    stops = [*matches, (rows.stop, columns.stop)]
    return [(range(a + 1, c), range(b + 1, d)) for (a, b), (c, d) in zip(starts, stops, strict=True)]


def align(left: Sequence[Hashable], right: Sequence[Hashable]) -> list[Match]:
    """The places of equal keys, rising on both sides, by patience diff."""
    matches: list[Match] = []
    pending = [(range(len(left)), range(len(right)))]
    while pending:
        rows, columns = pending.pop()
        for end, rest in (0, slice(1, None)), (-1, slice(-1)):
            while rows and columns and left[rows[end]] == right[columns[end]]:
                matches.append((rows[end], columns[end]))
                rows, columns = rows[rest], columns[rest]
        if rows and columns and (anchors := _longest_rising(_candidates(left, right, rows, columns))):
            matches += anchors
            pending += gaps(anchors, rows, columns)
    return sorted(matches)
