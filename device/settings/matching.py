"""Settings of the matcher."""

from typing import Literal

from device.yaml_files import Strict


class MatcherSettings(Strict, frozen=True):
    name: Literal["veinmap", "phgtog", "pfs-phgtog", "hybrid"] = "veinmap"
