"""The command, Python and R code that reproduce a study. Users' text appears in them only as string literals."""

import json
from typing import Any

from pybridge.studies.study import Study


def reproduction(study: Study, file: str) -> dict[str, str]:
    """Language -> code. The command, and the code for a panel, run the study saved as `file`."""
    code = {
        "Command": f'pybridge run "{file}" --out results',
        "Python": f"import pybridge\n\nresults = pybridge.run_study({file!r})",
        "R": f"library(pybridge)\n\nresult <- run_study({_r_literal(file)})",
    }
    if study.effects and study.data and not study.at_wave:
        options = study.effects.given() | study.reading.given()
        python = "".join(f"    {name}={value!r},\n" for name, value in options.items())
        r = ",\n".join(f"  {name} = {_r_literal(value)}" for name, value in options.items())
        code["Python"] = f"import pybridge\n\nfit = pybridge.estimate_effects(\n    {study.data!r},\n{python})"
        code["R"] = f"library(pybridge)\n\nfit <- estimate_effects(\n  {_r_literal(study.data)},\n{r}\n)"
    return code


def _r_literal(value: Any) -> str:
    if isinstance(value, dict):
        return f"list({', '.join(f'{_r_literal(key)} = {_r_literal(item)}' for key, item in value.items())})"
    if isinstance(value, list):
        return f"{'c' if len(set(map(type, value))) == 1 else 'list'}({', '.join(map(_r_literal, value))})"
    return str(value).upper() if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)
