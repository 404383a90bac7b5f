"""The manual's reference: a page for each analysis, and one for the options that read files and make panels."""

import json

from pybridge.cli.analyses import example_command
from pybridge.cli.flags import as_flag, has_flag, placeholder
from pybridge.declarations import ANALYSES, TABLES, Analysis, Option, options_of
from tools import python_api, r_package
from tools.wording import described

_NOTICE = "<!-- `python -m tools.generate` writes this from the declarations; do not edit it. -->"


def files() -> dict[str, str]:
    pages = {f"docs/reference/{name}.md": _page(analysis) for name, analysis in ANALYSES.items()}
    return pages | {"docs/reference/index.md": _index(), "docs/reference/data.md": _data_page()}


def _index() -> str:
    rows = "".join(
        f"| [{each.title}]({each.name}.md) | `{each.name}` | `{each.function}` | `{r_package.r_name(each)}` "
        f"| {each.summary} |\n"
        for each in ANALYSES.values()
    )
    return f"""{_NOTICE}

# Reference

An option has the same name in Python, in R and in a [study file](../studies.md). Each page gives its flag for the shell
beside it. The options that [read files and make panels](data.md) serve every analysis.

| analysis | command and study table | Python | R | what it does |
|---|---|---|---|---|
{rows}"""


def _page(analysis: Analysis) -> str:
    python = "\n".join(python_api.example_lines(analysis))
    sources = "\nOther panels to learn from are `sources`, or `--source FILE` in the shell.\n" * analysis.takes_sources
    return f"""{_NOTICE}

# {analysis.title}

{analysis.summary} {analysis.returns}

```sh
{example_command(analysis)} --out results
```

```python
{python}
```

```r
{r_package.example_call(analysis)}
```

In a study file, the options go under `[{analysis.name}]`.
{sources}
{_table(analysis.name)}"""


def _data_page() -> str:
    return f"""{_NOTICE}

# Files and panels

## Reading a file

These are arguments of `read_archive`, and go under `[reading]` in a study or a recipe.
[Reading files](../files.md) explains what is inferred without them.

{_table("reading")}
## Making a panel

These are arguments of `load_panel` in Python and of `panel` in R. Any other key of a [recipe](../recipes.md) is an
argument too, and in the shell follows `--set`.

{_table("panel")}"""


def _table(table: str) -> str:
    rows = "".join(_row(table, option) for option in options_of(TABLES[table]).values())
    return f"| option | in the shell | default | meaning |\n|---|---|---|---|\n{rows}"


def _row(table: str, option: Option) -> str:
    flag = as_flag(f"{table}.{option.name}", None)
    if has_flag(option) and option.shape != "switch":
        flag += f" {placeholder(option)}"
    is_plain = isinstance(option.default, str | int | float) and option.default != ""
    default = "required" if option.required else f"`{json.dumps(option.default)}`" if is_plain else ""
    meaning = described(option, not is_plain).replace("|", "\\|").replace("*", "\\*")
    return f"| `{option.name}` | `{flag}` | {default} | {meaning} |\n"
