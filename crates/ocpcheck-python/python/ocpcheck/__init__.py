"""A streaming validator for OCP (Orchestration Context Protocol) documents.

`validate` checks one document. `validate_all` checks files, folders, JSON Lines and URLs, here or on a cluster.
`migrate`, `salvage` and `assemble` write a document. A producer appends to a `Journal`.
"""

from ._journal import Journal
from ._native import VERSION as _VERSION
from ._report import Cause, Finding, Report
from ._rewrite import Damage, Loss, Rewritten, Salvaged, assemble, migrate, salvage
from ._validate import validate, validate_all

__all__ = [
    "Cause",
    "Damage",
    "Finding",
    "Journal",
    "Loss",
    "Report",
    "Rewritten",
    "Salvaged",
    "assemble",
    "migrate",
    "salvage",
    "validate",
    "validate_all",
]
__version__: str = _VERSION

# Crates such as foldhash set themselves up on first use, under a lock that a child of `fork` could find held.
validate(b'{"nodes": [{"id": "a"}]}')
