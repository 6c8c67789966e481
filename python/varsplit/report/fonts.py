"""Find fonts for the user's labels. Typst and matplotlib draw a missing glyph as a box."""

import warnings
from collections.abc import Iterable, Iterator

from matplotlib import font_manager

from varsplit.results.contents import Contents

BASE_FONT = "DejaVu Sans"


def font_families(texts: Iterable[str]) -> list[str]:
    """Give font families that together draw every label, and warn of any that none can."""
    labels = {text for text in texts if not text.isascii()}
    missing = {char for text in labels for char in text if char.isprintable()}
    missing -= _drawable(font_manager.findfont(BASE_FONT), missing)
    families = [BASE_FONT]
    # matplotlib's own list of fonts is a cache, which lacks any installed since.
    for path in sorted(font_manager.findSystemFonts(), key=_plainest_first) if missing else []:
        if drawn := _drawable(path, missing):
            font_manager.fontManager.addfont(path)
            families.append(font_manager.get_font(path).family_name)
            missing -= drawn
    if missing:
        named = sorted((text for text in labels if missing & set(text)), key=len)
        named = [text for text in named if not any(part in text for part in named if part != text)]
        warnings.warn(
            f"No installed font can draw {', '.join(map(repr, named[:10]))}, so the report shows "
            "boxes there. Install a font that can, such as Noto Sans CJK for Chinese.",
            stacklevel=4,
        )
    return families


def _plainest_first(path: str) -> tuple[bool, bool, str]:
    return "Regular" not in path, "Sans" not in path, path


def _drawable(path: str, characters: set[str]) -> set[str]:
    try:
        font = font_manager.get_font(path)
    except OSError, RuntimeError:
        return set()
    return {char for char in characters if font.scalable and font.get_char_index(ord(char))}


def labels_of(result: Contents) -> Iterator[str]:
    yield (result.about["input"] or {}).get("name", "")
    yield from (result.cover.get(name, "") for name in ("title", "author"))
    for table in result.tables.values():
        for name, column in table.items():
            yield str(name)
            if column.dtype.kind == "O":
                yield from column.dropna().unique()
