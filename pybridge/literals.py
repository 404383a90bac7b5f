"""Values as R or TOML source text, in which users' text can only be a string."""

import json
import re
from typing import Any


def r_literal(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, dict):
        return f"list({', '.join(f'{r_literal(str(key))} = {r_literal(item)}' for key, item in value.items())})"
    if isinstance(value, list | tuple):
        is_vector = len(set(map(type, value))) == 1 and not isinstance(value[0], dict | list)
        return f"{'c' if is_vector else 'list'}({', '.join(map(r_literal, value))})"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return repr(value).replace("inf", "Inf")
    return json.dumps(value, ensure_ascii=False, default=str)


def toml_literal(value: Any) -> str:
    """On one line, with text in single quotes where it can be, so that it all fits in a shell's double quotes."""
    if isinstance(value, dict):
        keys = [str(key) if re.fullmatch(r"[A-Za-z0-9_-]+", str(key)) else toml_literal(str(key)) for key in value]
        pairs = (f"{key} = {toml_literal(item)}" for key, item in zip(keys, value.values(), strict=True))
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_literal, value))}]"
    if isinstance(value, str):
        return f"'{value}'" if value.isprintable() and "'" not in value else json.dumps(value, ensure_ascii=False)
    return str(value).lower() if isinstance(value, bool) else str(value)
