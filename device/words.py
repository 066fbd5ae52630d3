"""Yes, no and lists of groups, as people type them."""

import re

from device.store.names import GROUP_SEPARATORS, NO_GROUP

YES_WORDS = frozenset({"yes", "y", "true", "on", "1"})
NO_WORDS = frozenset({"no", "n", "false", "off", "0"})


def group_names(text: str) -> list[str]:
    names = [name.strip() for name in re.split(f"[{GROUP_SEPARATORS}\n]", text) if name.strip()]
    return [] if [name.casefold() for name in names] == [NO_GROUP] else names
