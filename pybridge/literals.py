"""Values as R source code, in which users' text can only be a string."""

import json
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
