"""Shorten names for a figure, so that they still tell its models, amounts or groups apart."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import takewhile

_SEPARATORS = r"([\s_/,;:|]+|(?<![\d.]e)-)"


def short(text: str, width: int = 30, among: Iterable[str] = ()) -> str:
    """Shorten a name, to something other than the names that it stands ``among`` get.

    Examples
    --------
    >>> short("sklearn.ensemble.ExtraTreesClassifier"), short("a long name of a model, v2", 15)
    ('…ExtraTreesClassifier', 'a lon…model, v2')
    >>> names = [f"resnet_tuned_lr{rate}_cosine_warmup5_ema0.999" for rate in (0.1, 0.2)]
    >>> [short(name, 20, names) for name in names]
    ['resnet…lr0.1…', 'resnet…lr0.2…']
    """
    return _shortened(frozenset([text, *among]), width)[text]


def wrapped(text: str, width: int = 36, among: Iterable[str] = ()) -> str:
    return textwrap.fill(short(text, 2 * width - 8, among), width)


@lru_cache(maxsize=64)
def _shortened(distinct: frozenset[str], width: int) -> dict[str, str]:
    labels = {name: _cut(name, width) for name in sorted(distinct)}
    if _clashes(labels):
        long = [name for name in labels if len(name) > width]
        labels |= _differing_words(long, width)
    for shorten in (_differing_words, _differing_letters, _numbered):
        for names in _clashes(labels):
            labels |= shorten(names, width)
    return _numbered(list(labels), width) if _clashes(labels) else labels


def _clashes(labels: dict[str, str]) -> list[list[str]]:
    groups = defaultdict(list)
    for name, label in labels.items():
        groups[label].append(name)
    return [names for names in groups.values() if len(names) > 1]


def _cut(text: str, width: int) -> str:
    """Cut a dotted or slashed name to its last part, and any other in the middle."""
    text = " ".join(text.split())
    if len(text) > width and (last := re.search(r"[./]([^\W\d][^./ ]{5,})$", text)):
        text = f"…{last[1]}" if len(last[1]) < width else last[1]
    if len(text) <= width:
        return text
    return re.sub("…+", "…", f"{text[: width // 3]}…{text[width // 3 - width + 1 :]}")


def _differing_words(names: Sequence[str], width: int) -> dict[str, str]:
    """Leave out the words that all the names have, but for the first if there is room."""
    # Words are at the even places, with their separators between them.
    parts = {name: re.split(_SEPARATORS, name) for name in names}
    common = {word for own in parts.values() for word in own[::2]}
    common = common.intersection(*(own[::2] for own in parts.values()))

    def without_common(own: list[str], first: int) -> str:
        words = [
            "…" if at >= first and at % 2 == 0 and part in common else part
            for at, part in enumerate(own)
        ]
        return re.sub(rf"{_SEPARATORS}?…({_SEPARATORS}|…)*", "…", "".join(words))

    roomy = all(len(without_common(own, 1)) <= width for own in parts.values())
    return {
        name: _cut(name if len(names) == 1 else without_common(own, int(roomy)), width)
        for name, own in parts.items()
    }


def _differing_letters(names: Sequence[str], width: int) -> dict[str, str]:
    """Show the stretch in which the names first differ."""
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    start = max(0, len(list(shared)) - width // 3)
    end = start + width - 2
    return {name: "…" * (start > 0) + name[start:end] + "…" * (len(name) > end) for name in names}


def _numbered(names: Sequence[str], width: int) -> dict[str, str]:
    room = width - len(f" #{len(names)}")
    return {name: f"{_cut(name, room)} #{number}" for number, name in enumerate(names, 1)}
