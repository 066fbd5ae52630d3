"""The result of one check."""

from typing import Literal

from msgspec import Struct

Status = Literal["ok", "warning", "failed", "skipped"]


class Finding(Struct, frozen=True):
    check: str
    status: Status
    detail: str
    remedy: str | None = None


def judged(check: str, good: bool, detail: str, remedy: str, bad: Status = "failed") -> Finding:
    return Finding(check, "ok", detail) if good else Finding(check, bad, detail, remedy)
