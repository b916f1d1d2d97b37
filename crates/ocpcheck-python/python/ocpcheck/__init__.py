"""A streaming validator for OCP (Orchestration Context Protocol) documents.

`validate` checks one document. `validate_all` checks files, folders, JSON Lines and URLs, here or on a cluster.
`filter` passes on those that are ok, and `show` finds values in one. `migrate`, `salvage` and `assemble` write a
document. A producer appends to a `Journal`.
"""

from ._filter import filter as filter
from ._journal import Journal
from ._native import VERSION as _VERSION
from ._report import Cause, Finding, Link, Report
from ._rewrite import Damage, LeftOut, Loss, Rewritten, Salvaged, assemble, migrate, salvage
from ._show import Match, show
from ._validate import Reports, validate, validate_all

# `filter` is left out, so that `from ocpcheck import *` does not hide the built-in function.
__all__ = [
    "Cause",
    "Damage",
    "Finding",
    "Journal",
    "LeftOut",
    "Link",
    "Loss",
    "Match",
    "Report",
    "Reports",
    "Rewritten",
    "Salvaged",
    "assemble",
    "migrate",
    "salvage",
    "show",
    "validate",
    "validate_all",
]
__version__: str = _VERSION

# Crates such as foldhash set themselves up on first use, under a lock that a child of `fork` could find held.
validate(b'{"nodes": [{"id": "a"}]}')
