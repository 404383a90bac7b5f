"""One column: what the file says of it, and its values."""

from pybridge.archive.column import (
    Column,
    Variable,
    as_text,
    blank,
    distinct,
    one_type,
    plain,
    positions_in,
    show,
    wildcard,
)

__all__ = [
    "Column",
    "Variable",
    "as_text",
    "blank",
    "distinct",
    "one_type",
    "plain",
    "positions_in",
    "show",
    "wildcard",
]
