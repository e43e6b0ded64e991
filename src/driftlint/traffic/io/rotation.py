"""Tells by their names which files a rotation has cut from one log, and in what order."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

# As logrotate, Docker, the kubelet, `logging` and loguru name them. The newest has no mark.
_ROTATED = re.compile(
    r"(?P<stem>.*?)"
    r"(?:\.(?P<number>\d{1,4})|[.-](?P<date>\d{4}-?\d\d-?\d\d[\d_T:-]*)(?P<extension>\.log)?)?"
    r"(?:\.(?:gz|bz2|xz|zst))?",
    re.DOTALL,
)


def successions(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield the name of each rotated file with that of the file in which its log goes on."""
    series = defaultdict[str, list[tuple[int, bool, str, str]]](list)
    for name in names:
        if parts := _ROTATED.fullmatch(name):
            age, date = int(parts["number"] or 0), parts["date"] or ""
            series[parts["stem"] + (parts["extension"] or "")].append((-age, not date, date, name))
    for files in series.values():
        for earlier, later in pairwise(sorted(files)):
            if later[0] - earlier[0] == 1 or earlier[2] not in ("", later[2]):
                yield earlier[-1], later[-1]
