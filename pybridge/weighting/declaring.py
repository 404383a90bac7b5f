"""The lines that read a file of weights, and declare its design, in Stata, SPSS and R."""

from dataclasses import dataclass

import pandas as pd

#: A CSV file has an apostrophe before any text that a spreadsheet would run, which starts with one of these.
_FORMULA_STARTS = "-+=@"


def design_lines(
    table: pd.DataFrame, formats: set[str], name: str = "weights", keys: list[str] | None = None
) -> dict[str, str]:
    """Give each program under its file name, for a table that is saved as NAME.csv and in these formats.

    `keys` are the columns by which it merges with the answers, by default id and wave. Their names must be plain.
    """
    file = _WeightsFile(table, name, keys or [key for key in ("id", "wave") if key in table])
    return {
        f"{name}.do": _stata(file, "dta" in formats),
        f"{name}.sps": _spss(file, "sav" in formats),
        f"{name}.R": _r(file),
    }


@dataclass(frozen=True, eq=False)
class _WeightsFile:
    table: pd.DataFrame
    name: str
    keys: list[str]

    @property
    def weight(self) -> str:
        """The column that the replicates belong to."""
        return (
            "weight"
            if "weight" in self.table
            else next(name for name in self.table.columns if name.endswith("_weight"))
        )

    @property
    def replicates(self) -> int:
        return sum(name.startswith("replicate_") for name in self.table.columns)

    @property
    def unit(self) -> str:
        return "cluster" if "cluster" in self.table else str(self.table.columns[0])

    @property
    def texts(self) -> list[str]:
        """The columns of text. Unless they are told, Stata and R would read an id such as 007 as a number."""
        return [str(name) for name, column in self.table.items() if column.dtype.kind not in "fiu"]

    @property
    def escaped(self) -> list[str]:
        """The columns that may have gained an apostrophe in the CSV file."""
        starts = tuple(_FORMULA_STARTS)
        return [
            name
            for name in self.texts
            if any(str(cell).lstrip().startswith(starts) for cell in self.table[name].unique())
        ]

    @property
    def in_other_case(self) -> list[str]:
        """The keys, such as ID, that the table has in lower case. That matters to Stata and R."""
        return [key for key in self.keys if key not in self.table]

    def on_waves(self, comment: str) -> list[str]:
        stacks = "The file stacks all waves, and a plain mean would pool them."
        return [comment.format(stacks)] if "wave" in self.table else []


def _stata(file: _WeightsFile, has_dta: bool) -> str:
    strata = ", strata(stratum) singleunit(centered)" if "stratum" in file.table else ""
    texts = " ".join(str(list(file.table.columns).index(name) + 1) for name in file.texts)
    options = 'varnames(1) case(preserve) encoding("utf-8") asdouble clear' + (f" stringcols({texts})" if texts else "")
    from_csv = [
        f'import delimited "{file.name}.csv", {options}',
        *(f'replace {name} = substr({name}, 2, .) if ustrregexm({name}, "^\' *[-+=@]")' for name in file.escaped),
    ]
    return _program(
        *([f'use "{file.name}.dta", clear'] if has_dta else from_csv),
        *(f"clonevar {key} = {key.casefold()}" for key in file.in_other_case),
        "* Add your answers here:",
        f'* merge 1:1 {" ".join(file.keys)} using "answers.dta", keep(match) nogenerate',
        *file.on_waves("* {} Add if wave == ... or over(wave) to each estimate."),
        f"svyset [pweight = {file.weight}], bsrweight(replicate_*) vce(bootstrap) mse"
        if file.replicates
        else f"svyset {file.unit} [pweight = {file.weight}]{strata}",
    )


def _spss(file: _WeightsFile, has_sav: bool) -> str:
    keys = " ".join(file.keys)
    widths = {name: max([1, *(len(str(cell).encode()) for cell in file.table[name].unique())]) for name in file.texts}
    # A decimal point in the data outranks the format's.
    formats = {name: f"A{width + (name in file.escaped)}" for name, width in widths.items()}
    variables = [f"    {name} {formats.get(name, 'F20.0')}" for name in file.table.columns]
    from_csv = [
        "SET DECIMAL=DOT.",
        f"GET DATA /TYPE=TXT /FILE='{file.name}.csv' /ENCODING='UTF-8' /ARRANGEMENT=DELIMITED /FIRSTCASE=2",
        "  /DELIMITERS=',' /QUALIFIER='\"' /VARIABLES=",
        "\n".join(variables) + ".",
        f"FORMATS {' '.join(name for name in file.table.columns if name.endswith('weight'))} (F14.4).",
        *(line for name in file.escaped for line in _spss_restored(name, widths[name])),
    ]
    strata = "STRATA=stratum " if "stratum" in file.table else ""
    return _program(
        *([f"GET FILE='{file.name}.sav'."] if has_sav else from_csv),
        f"SORT CASES BY {keys}.",
        "* Add your answers here, sorted in the same way. A key of text must be as wide in both files.",
        f"* MATCH FILES /FILE=* /TABLE='answers.sav' /BY {keys}.",
        *file.on_waves("* {} Add /SUBPOP TABLE=wave to each estimate."),
        "* SPSS takes no replicate weights. Its errors treat the weights as fixed, and so are mostly too large.",
        f"CSPLAN ANALYSIS /PLAN FILE='{file.name}.csaplan' /PLANVARS ANALYSISWEIGHT={file.weight}",
        f"  /DESIGN {strata}CLUSTER={file.unit} /ESTIMATOR TYPE=WR.",
    )


def _spss_restored(name: str, width: int) -> list[str]:
    """Take the apostrophe off, into a variable that is as wide as the values themselves."""
    rest = f"SUBSTR({name}, 2)"
    is_formula = f"INDEX('{_FORMULA_STARTS}', SUBSTR(LTRIM({rest}), 1, 1)) > 0"
    return [
        f"STRING restored_ (A{width}).",
        f"COMPUTE restored_ = {name}.",
        f'IF (SUBSTR({name}, 1, 1) = "\'" AND {is_formula})',
        f"  restored_ = {rest}.",
        "EXECUTE.",
        f"DELETE VARIABLES {name}.",
        f"RENAME VARIABLES (restored_ = {name}).",
    ]


def _r(file: _WeightsFile) -> str:
    strata = ", strata = ~stratum" if "stratum" in file.table else ""
    replicated = [
        "design <- survey::svrepdesign(",
        f'  data = weights, weights = ~{file.weight}, repweights = "^replicate_[0-9]+$", combined.weights = TRUE,',
        f'  type = "bootstrap", scale = 1 / {file.replicates}, rscales = 1, mse = TRUE',
        ")",
    ]
    plain = ['options(survey.lonely.psu = "adjust")'] if strata else []
    plain.append(f"design <- survey::svydesign(ids = ~{file.unit}{strata}, weights = ~{file.weight}, data = weights)")
    texts = ", ".join(f'"{name}" = "character"' for name in file.texts)
    classes = f', colClasses = c({texts}), na.strings = ""' if texts else ""
    keys = ", ".join(f'"{key}"' for key in file.keys)
    return _program(
        f'weights <- read.csv("{file.name}.csv", fileEncoding = "UTF-8-BOM"{classes})',
        *(f'weights${name} <- sub("^\'( *[-+=@])", "\\\\1", weights${name})' for name in file.escaped),
        *(f"weights${key} <- weights${key.casefold()}" for key in file.in_other_case),
        "# Add your answers here:",
        f"# weights <- merge(weights, answers, by = c({keys}))",
        *file.on_waves("# {} Use subset(design, wave == ...), or svyby with ~wave."),
        *(replicated if file.replicates else plain),
    )


def _program(*lines: str) -> str:
    return "\n".join(lines) + "\n"
