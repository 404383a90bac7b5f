"""The command, Python and R code that reproduce a study. Users' text appears in them only as string literals."""

from pybridge.declarations import ANALYSES
from pybridge.literals import r_literal
from pybridge.studies.study import Study


def reproduction(study: Study, file: str) -> dict[str, str]:
    """Give the code in each language. The command, and the code for a panel, run the study saved as `file`."""
    code = {
        "Command": f'pybridge run "{file}" --out results',
        "Python": f"import pybridge\n\nresults = pybridge.run_study({file!r})",
        "R": f"library(pybridge)\n\nresult <- run_study({r_literal(file)})",
    }
    if study.data and len(study.analyses) == 1:
        name, options = next(iter(study.analyses.items()))
        analysis = ANALYSES[name]
        arguments = options.model_dump(include=set(analysis.positional)) | options.given() | study.reading.given()
        python = "".join(f"    {key}={value!r},\n" for key, value in arguments.items())
        r = ",\n".join(f"  {key} = {r_literal(value)}" for key, value in arguments.items())
        code["Python"] = f"import pybridge\n\nfit = pybridge.{analysis.function}(\n    {study.data!r},\n{python})"
        code["R"] = f"library(pybridge)\n\nfit <- {analysis.function}(\n  {r_literal(study.data)},\n{r}\n)"
    return code
