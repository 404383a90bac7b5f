"""The report of a data release, written for the data's users."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

import pybridge
from pybridge.columns import show
from pybridge.errors import spell
from pybridge.reporting.document import Block, Bullets, Document, Figure, Heading, Paragraph, Table
from pybridge.studies.bias import Bias
from pybridge.studies.rates import EXAMPLE_KINDS, Rates
from pybridge.studies.representativeness import Representativeness
from pybridge.studies.result import PanelResult
from pybridge.weighting.balance import least_balanced, row_names
from pybridge.wording import amount, counted, figures, fixed, percent, series

if TYPE_CHECKING:
    from pybridge.reporting.style import Chart

_MOST_ROWS = 40
#: The options that notes advise the data's producer to set, with the values shown. That is not for the data's users.
_ADVISED = {"panel.weight": None, "panel.status.kinds": EXAMPLE_KINDS, "panel.cohorts.same_population": True}

#: A column's name -> its title and its format.
_Columns = Mapping[str, tuple[str, Callable[[Any], str]]]
_count = partial(fixed, decimals=0)
_two = partial(fixed, decimals=2)
_three = partial(fixed, decimals=3)
_percent = partial(percent, decimals=1)
_WAVE: _Columns = {"wave": ("Wave", show)}


@dataclass(frozen=True, eq=False)
class Report:
    rates: Rates
    representativeness: Representativeness
    bias: Bias
    #: The sentences of the summary, which the parts do not repeat.
    summary: Sequence[str]
    charts: Mapping[str, Callable[[], "Chart"]]
    #: The names of the tables that are saved beside it.
    tables: Sequence[str]

    def document(self) -> Document:
        panel = self.bias.panel
        blocks: list[Block] = [Heading("Summary"), *(Paragraph(_sentences(each)[0]) for each in panel.warnings())]
        blocks.append(Bullets(self.summary))
        for part in (self._response, self._representativeness, self._weights, self._bias, self._use):
            blocks += part()
        title = f"{panel.name}: response, weights and attrition{' (simulated data)' * panel.simulated}"
        subtitle = (
            f"Waves {show(panel.waves[0])} to {show(panel.waves[-1])}, "
            f"{counted(panel.eligible.any(axis=1).sum(), 'person')}. Made with pybridge {pybridge.__version__}."
        )
        return Document(title, subtitle, blocks)

    def _response(self) -> Iterator[Block]:
        rates = self.rates
        overall = rates.overall
        yield Heading("Response and retention")
        yield from self._prose(rates)
        counts: _Columns = {"issued": ("Issued", _count), "responded": ("Answered", _count)}
        response: _Columns = {"rr2": ("RR2", _percent), "rr2_weighted": ("RR2, weighted", _percent)}
        if overall["partial"].any():
            response = {"rr1": ("RR1", _percent), **response}
        retention: _Columns = {
            "retention": ("Retention", _percent),
            "cumulative_retention": ("Since joining", _percent),
            "unbroken_retention": ("Never missed", _percent),
        }
        yield _table("Response and retention by wave", overall, {**_WAVE, **counts, **response, **retention})
        further = ["rr3", "rr4", "rr5", "rr6"] * int(not overall["rr1"].equals(overall["rr5"]))
        further += [name for name in ("coop1", "coop2", "ref1", "con1") if name in overall]
        if further:
            columns = {name: (name.upper(), _percent) for name in further}
            yield _table("AAPOR's further outcome rates, unweighted", overall, {**_WAVE, **columns})
        yield self._figure("Response and retention", "rates")
        yield self._figure("Where the panel's members stand at each wave", "flows")
        if rates.is_grouped:
            last = rates.table[rates.table["wave"] == overall["wave"].iloc[-1]]
            caption = f"Response and retention at wave {show(overall['wave'].iloc[-1])}, by group"
            yield _table(caption, last, {"group": ("Group", str), **counts, **response, **retention})
            yield self._figure("Retention by group", "retention_by_group")
        yield from _notes(rates)

    def _representativeness(self) -> Iterator[Block]:
        result = self.representativeness
        yield Heading("Representativeness")
        yield from self._prose(result)
        if (result.table["mean_propensity"] < 1).any():
            columns: _Columns = {
                "n": ("People", _count),
                "r_adjusted": ("R-indicator", _three),
                "r_low": (f"{amount(100 * result.level)}% interval from", _three),
                "r_high": ("to", _three),
            }
            yield _table("The R-indicator by wave", result.table, {**_WAVE, **columns})
            yield self._figure("The R-indicator by wave", "r_indicator")
        if result.table["mean_propensity"].iloc[-1] < 1:
            yield self._figure("Partial R-indicators at the last wave", "partial_indicators")
        yield from _notes(result)

    def _weights(self) -> Iterator[Block]:
        weights = self.bias.weights
        yield Heading("Weights")
        yield from self._prose(weights)
        columns: _Columns = {
            "eligible": ("Eligible", _count),
            "respondents": ("Weighted people", _count),
            "sum_of_weights": ("Sum of weights", _count),
            "design_effect": ("Design effect", _two),
            "effective_size": ("Effective size", _count),
            "capped": ("Capped", _count),
            "longitudinal_respondents": ("Never missed", _count),
            "longitudinal_design_effect": ("Their design effect", _two),
        }
        yield _table("The weights by wave, with Kish's design effect", weights.waves, {**_WAVE, **columns})
        if "effective_size" in self.charts:
            yield self._figure("Respondents and effective sample size", "effective_size")

        balance = weights.at_last_wave(weights.balance)
        if balance["gap_before"].any():
            yield self._figure("Balance before and after weighting", "balance")
            shares = least_balanced(balance[(balance["category"] != "") & balance["eligible"].notna()], 20)
            columns = {
                "name": ("Group on joining", str),
                "used": ("Used", lambda used: "yes" if used else "no"),
                "eligible": ("Eligible", _percent),
                "before": ("Respondents", _percent),
                "before_raking": ("Adjusted for attrition", _percent),
                "after": ("Raked" if "before_raking" in shares else "Adjusted for attrition", _percent),
            }
            caption = "The least balanced groups at the last wave, with any design weights"
            yield _table(caption, shares.assign(name=row_names(shares)), columns, 2)
        if len(weights.raking):
            raking = weights.at_last_wave(weights.raking)
            columns = {
                "name": ("Category", str),
                "asked": ("Target", _count),
                "achieved": ("Achieved", _count),
                "share_before": ("Share before", _percent),
                "asked_share": ("Known share", _percent),
                "achieved_share": ("Achieved share", _percent),
            }
            yield _table("Raking at the last wave", raking.assign(name=row_names(raking)), columns)
            yield self._figure("Shares before and after raking", "raking")
        yield from _notes(weights)

    def _bias(self) -> Iterator[Block]:
        result = self.bias
        yield Heading("The bias that is left")
        yield from self._prose(result)
        latest = result.latest.head(_MOST_ROWS)
        is_raked = "before_raking" in latest
        steps = {
            "unweighted": "No weights",
            "design_weighted": "Design weights",
            "before_raking": "Adjusted for attrition",
            "weighted": "Raked" if is_raked else "Adjusted for attrition",
            "std_error": "SE",
            "low": "Range from",
            "high": "to",
        }
        titles = {name: title for name, title in steps.items() if name in latest}
        rows = []
        for name, (_, row) in zip(row_names(latest, "label"), latest.iterrows(), strict=True):
            numbers = row[list(titles)].tolist()
            texts = figures(numbers, row["std_error"], 2)
            if row["category"]:
                texts = [fixed(100 * number, 1) for number in numbers]
            rows.append([name + ", %" * bool(row["category"]), show(row["wave"]), *texts])
        caption = "The latest estimates after each step of the weighting, with standard errors (SE) and ranges"
        caption += f" (the first {_MOST_ROWS}; all are in bias.csv)" * (len(result.latest) > _MOST_ROWS)
        yield Table(caption, ["Variable", "Wave", *titles.values()], rows)
        yield self._figure("Estimates by wave", "bias")
        if latest["gap_before"].any():
            yield self._figure("The stayers' first answers against everybody's", "first_answers")
        yield from _notes(result, besides=result.weights.notes)

    def _use(self) -> Iterator[Block]:
        weights = self.bias.weights
        yield Heading("Using the weights")
        yield Paragraph(
            "The file of weights has a row for each respondent and wave. Merge it with the data by the person's id and "
            "the wave. Use weight for estimates at one wave, and for differences between such estimates. Use "
            "longitudinal_weight to follow the same people: it is positive for the sample members who have answered "
            "every wave since they joined. The replicate weights belong to weight, and give its standard errors. The "
            "files weights.do, weights.sps and weights.R declare the design in Stata, SPSS and R."
        )
        if len(weights.cross_sectional):
            yield Paragraph(
                "To include the people who moved into sampled households, use cross_sectional_weight in place of "
                "weight. Its replicates are in cross_sectional_weights.csv."
            )
        if len(weights.households):
            yield Paragraph("For households, use household_weights.csv, which has one row for each and its replicates.")
        yield Paragraph(f"The tables are in {series((f'{name}.csv' for name in self.tables), 20)}.")

    def _prose(self, result: PanelResult) -> Iterator[Block]:
        return (Paragraph(text) for text in result.prose() if text not in self.summary)

    def _figure(self, caption: str, chart: str) -> Figure:
        return Figure(caption, self.charts[chart]())


def _table(caption: str, table: pd.DataFrame, columns: _Columns, text_columns: int = 1) -> Table:
    """Show those of the `columns` that the table has."""
    present = {name: column for name, column in columns.items() if name in table}
    cells = [map(formatted, table[name]) for name, (_, formatted) in present.items()]
    return Table(caption, [title for title, _ in present.values()], list(zip(*cells, strict=True)), text_columns)


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=\.) (?=[A-Z])", text)


def _notes(result: PanelResult, besides: tuple[str, ...] = ()) -> Iterator[Block]:
    """Give a part's own notes. How the files were read is left to the record of the run."""
    elsewhere = {*result.panel.warnings(), *result.panel.notes, *besides}
    advice = [spell(option, value) for option, value in _ADVISED.items()]
    kept = [
        " ".join(each for each in _sentences(note) if not any(option in each for option in advice))
        for note in result.notes
        if note not in elsewhere
    ]
    if kept := list(filter(None, kept)):
        yield Bullets(kept)
