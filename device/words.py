"""Yes, no and lists of groups and doors, as people type them."""

import re

from device.store.names import GROUP_SEPARATORS, NO_GROUP, clean_door_name

YES_WORDS = frozenset({"yes", "y", "true", "on", "1"})
NO_WORDS = frozenset({"no", "n", "false", "off", "0"})


def group_names(text: str) -> list[str]:
    names = [name.strip() for name in re.split(f"[{GROUP_SEPARATORS}\n]", text) if name.strip()]
    return [] if [name.casefold() for name in names] == [NO_GROUP] else names


def door_names(text: str) -> tuple[str, ...] | None:
    """None for all of them."""
    if text.strip().casefold() == "all":
        return None
    return tuple(sorted(set(map(clean_door_name, group_names(text)))))
