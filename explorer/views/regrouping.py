"""Keeping the event, the references and the rows to use to the people who were meant, however values are grouped.

A grouped variable numbers its categories anew after every edit. So each choice among categories is remembered in the
file's own codes, and is written again in terms of the groups as they are now.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pybridge.archive import Column, Dataset
from pybridge.arrays import Mask
from pybridge.columns import distinct, plain, show
from pybridge.declarations.effects import Derived, EffectsOptions
from pybridge.errors import InputError
from pybridge.features.variables import Variables, rows_with
from pybridge.options import as_list
from pybridge.wording import series
from views.catalogue import Catalogue
from views.draft import Address, Draft, filled
from views.workspace import tab

_EVENT = ("effects", "event")


@dataclass(frozen=True, eq=False)
class StudyVariable:
    """A column as the analysis sees it, and the file's column that it is made from."""

    column: Column
    source: Column
    recipe: Derived

    @property
    def is_grouped(self) -> bool:
        return bool(self.recipe.categories)

    def names(self) -> dict[Any, Any]:
        """Name each category of a grouped variable by its number. A name that reads as another's number is not used."""
        variable, numbers = self.column.variable, self.column.levels.tolist()
        labels = zip(numbers, variable.labels_of(numbers), strict=True)
        return {
            number: label if variable.matching([label], numbers) == [number] else plain(number)
            for number, label in labels
        }

    def named(self, choice: Any) -> list[Any]:
        """Put a stored choice into the words of `names`. What fits no category stays, so that it is refused by name."""
        names = self.names()
        matches = ((word, self.column.variable.matching([word], names)) for word in as_list(choice))
        return [name for word, numbers in matches for name in [names[number] for number in numbers] or [word]]


def study_variable(draft: Draft, files: Sequence[Dataset], name: str) -> StudyVariable | None:
    """Find a variable of the effects. Give None if there is none; the analysis then says why."""
    recipes = {key: Derived.parse(recipe) for key, recipe in filled(draft.get("effects", "variables") or {}).items()}
    recipe = next((recipe for key, recipe in recipes.items() if key.casefold() == name.casefold()), Derived())
    if "{wave}" in name and (members := Catalogue(files).columns(name)):  # the first stands for its series
        name = members[0].name
        recipes = {name: recipe}
    for data in files:
        with suppress(InputError):
            variables = Variables(data, recipes)
            source = data.column(variables.sources(variables.find(name))[0])
            return StudyVariable(variables.column(name), source, recipe)
    return None


@dataclass(frozen=True)
class _Meaning:
    """A choice of categories, with the codes of the file that it stands for."""

    #: The choice as the study holds it.
    choice: Any
    #: The grouping in which it is written.
    categories: tuple[str, ...]
    #: The file's column, and the codes of it that were meant.
    source: str
    codes: list[Any]
    #: Whether the visitor chose groups. Such a choice goes along when a group's members change.
    of_groups: bool


def follow_groups(draft: Draft, files: Sequence[Dataset]) -> None:
    """Remember what new choices mean, and write the older ones anew where their variable's grouping has changed."""
    earlier, meanings = draft.file_codes, {}
    for address, name in _choices(draft, files):
        choice = draft.get(*address)
        variable = study_variable(draft, files, name) if choice not in (None, [], {}) else None
        if variable is None or any(isinstance(rule, dict) for rule in variable.recipe.categories.values()):
            continue
        meaning = earlier.get(address)
        with suppress(InputError):  # a code that no row holds, which the analysis refuses
            if meaning is None or meaning.choice != choice or _still_has_its_groups(meaning, variable):
                meanings[address] = _meaning_of(choice, variable)
            elif meaning.source != variable.source.name:
                draft.set(address, None)
            elif meaning.categories == _grouping(variable):
                meanings[address] = meaning
            else:
                _rewrite(draft, address, meaning.codes, variable)
                meanings[address] = replace(meaning, choice=draft.get(*address), categories=_grouping(variable))
    draft.file_codes = meanings


def _choices(draft: Draft, files: Sequence[Dataset]) -> Iterator[tuple[Address, str]]:
    """Yield each option that picks categories, with its variable. On a file's own column, `where` takes its codes."""
    yield _EVENT, draft.get("effects", "outcome") or EffectsOptions.model_fields["outcome"].default
    for name in draft.get("effects", "references") or ():
        yield ("effects", "references", name), name
    for name in draft.get("effects", "where") or ():
        if not Catalogue(files).columns(name):
            yield ("effects", "where", name), name


def _grouping(variable: StudyVariable) -> tuple[str, ...]:
    return (repr(variable.recipe), repr(variable.names())) if variable.is_grouped else ()


def _still_has_its_groups(meaning: _Meaning, variable: StudyVariable) -> bool:
    return meaning.of_groups and set(as_list(meaning.choice)) <= variable.recipe.categories.keys()


def _meaning_of(choice: Any, variable: StudyVariable) -> _Meaning:
    is_as_in_file = not variable.is_grouped and variable.recipe.subtract_from is None
    words = as_list(choice)
    codes = words if is_as_in_file else _file_codes(variable.source, rows_with(variable.column, words))
    of_groups = set(words) <= variable.recipe.categories.keys()
    return _Meaning(choice, _grouping(variable), variable.source.name, codes, of_groups)


def _file_codes(source: Column, rows: Mask) -> list[Any]:
    """List the codes that these rows hold. For a number, give their range if that takes in no other row."""
    codes = [plain(code) for code in distinct(source.values[rows]).tolist()]
    if source.kind == "numeric" and len(codes) > 1:
        span = [f"{show(codes[0])}..{show(codes[-1])}"]
        return span if np.array_equal(rows_with(source, span), rows) else codes
    return codes


def _rewrite(draft: Draft, address: Address, codes: list[Any], variable: StudyVariable) -> None:
    """Write a choice of the file's `codes` in terms of the variable's present groups."""
    is_reference = address[1] == "references"
    meant = rows_with(variable.source, codes) & variable.column.present
    if not variable.is_grouped:
        held = codes if variable.recipe.subtract_from is None else _file_codes(variable.column, meant)
        is_one_category = variable.column.kind == "categorical" and len(distinct(variable.column.values[meant])) == 1
        draft.set(address, (held[0] if is_one_category else None) if is_reference else held)
        return
    numbers, sizes = np.unique(variable.column.values[meant], return_counts=True)
    names = [variable.names()[number] for number in numbers.tolist()]
    if is_reference:
        draft.set(address, names[sizes.argmax()] if names else None)
    elif np.array_equal(np.isin(variable.column.values, numbers), meant):
        draft.set(address, names)
    elif address == _EVENT:
        draft.set(address, names)
        labels = series(variable.column.variable.labels_of(numbers.tolist()))
        tab().notices.append(f"The event's codes were grouped with others, so the event is now all of {labels}.")
    else:
        _filter_by_source(draft, address, meant, variable.source)


def _filter_by_source(draft: Draft, address: Address, meant: Mask, source: Column) -> None:
    """Choose the rows by the file's column, since they no longer make whole categories of the new variable."""
    on_source = ("effects", "where", source.name)
    if also := draft.get(*on_source):
        meant = meant & rows_with(source, as_list(also))
    draft.set(address, None)
    draft.set(on_source, _file_codes(source, meant))
    tab().notices.append(f"The same rows are used as before, now chosen by the codes of {source.name}.")
