"""The form that follows from a declaration: a field for each option, by its type and what it picks."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import PureWindowsPath
from typing import Any, Literal, get_args, get_origin

import streamlit as st

from pybridge.declarations import Option, options_of
from pybridge.declarations.analysis import alternatives, items_of, leaves_of
from pybridge.declarations.backtest import LEARNER_TITLES, RULE_TITLES
from pybridge.errors import InputError
from pybridge.options import Options, as_list
from pybridge.reporting.display import column_title
from views.catalogue import Catalogue, code_titles
from views.fields import Form
from views.locations import as_upload, attach, permitted, takes_paths
from views.messages import change_to, errors_in_place, inner_options, literal
from views.workspace import Place, later, tab, workspace

#: What draws an option in place of its usual field, by its name. None is for one that is drawn elsewhere.
Special = Mapping[str, Callable[[], object] | None]
MORE = "More options"
#: Words that an option takes beside the panel's waves or columns, and plain titles for its own.
_COHORT = {"cohort": "cohort · the recruitment cohorts"}
_WORDS = {
    "weights.wave": {"all": "All waves"},
    "weights.by": _COHORT,
    "rates.by": _COHORT,
    "release.by": _COHORT,
    "robustness.model": {
        "wave": "At one wave",
        "pooled": "Pooled over waves",
        "change": "Change since an earlier wave",
        "within": "Within persons (fixed effects)",
    },
}
_PLAIN_NAMES = LEARNER_TITLES | RULE_TITLES
#: Lists that can take all matches at once. In the others, Enter takes the best match.
_TAKE_MANY = ("exclude", "keep", "pairs", "predictors", "covariates", "paradata", "items", "future", "answers")
#: A form with no more fields in sight starts with its first section open.
_FEW_FIELDS = 2


def show_form(form: Form, catalogue: Catalogue, special: Special, sections: Mapping[str, str] | None = None) -> None:
    """Draw a field for each option. `sections` places options under other headings than their declarations do."""
    assert form.options
    sections = sections or {}
    declared = options_of(form.options)
    headings: dict[str, list[str]] = {"": []}
    for name in dict.fromkeys([*(name for name in sections if name in declared), *declared]):
        option = declared[name]
        if special.get(name, True) is not None:
            headings.setdefault(sections.get(name, option.section or MORE * option.advanced), []).append(name)
    for place, heading in enumerate(sorted(headings, key=lambda heading: heading == MORE)):
        starts_open = place == 1 and heading != MORE and len(headings[""]) <= _FEW_FIELDS
        if fold := form.section(heading, headings[heading], starts_open) if heading else st.container():
            with fold:
                for name in headings[heading]:
                    with errors_in_place():
                        (special.get(name) or partial(show_field, form, declared[name], catalogue))()


def show_field(form: Form, option: Option, catalogue: Catalogue, key: str | int | None = None, **more: Any) -> None:
    """Draw the field that fits an option's type. `key` is where the value is stored, if not under its name."""
    name = option.name if key is None else key
    leaves = leaves_of(option.annotation)
    option = replace(option, title=option.title or column_title(option.name))
    more = {"help": option.help or None, "rule": _rule(option)} | more
    if option.shape == "table":
        _table(form, option, catalogue, name)
    elif inner := inner_options(option):
        _nested(form, option, catalogue, name, inner)
    elif option.picks == "file":
        _file(form, option, name)
    elif bool in leaves and not isinstance(form.get(name), list):
        form.switch(option.title, name, **more)
    elif option.picks == "code":
        named = form.get("column") or form.get("outcome") or form.draft.get(*form.address[:-1], "column") or []
        columns = [column for reference in as_list(named) for column in catalogue.columns(reference)]
        form.codes(option.title, name, columns, code_titles(columns, with_missing=True), **more)
    elif choices := (words := _WORDS.get(form.option(name), {})) | _choices(option, catalogue) | words:
        _pick(form, option, name, choices, **more)
    elif option.shape == "list":
        form.several(option.title, name, [], accept_new_options=True, placeholder="Type and press Enter", **more)
    elif set(leaves) <= {int, float}:
        form.number(option.title, name, whole=float not in leaves, placeholder=_unset(option), **more)
    elif date in leaves or any(get_origin(leaf) is tuple for leaf in leaves):
        form.typed(option.title, name, _dates, placeholder="2024-12-31", **more)
    else:
        form.typed(option.title, name, placeholder=_unset(option), **more)


def _rule(option: Option) -> str:
    """Find the sentence of an option's help that says how its value is chosen when none is given."""
    found = re.search(r"by default.*?(?=[.;](?: |$))", option.help, re.IGNORECASE)
    return f"B{found[0][1:]}." if found and option.default in (None, []) else ""


def _unset(option: Option) -> str:
    """Say what an empty field means."""
    return "Automatic" if _rule(option) else "None"


def _dates(text: str) -> date | list[date]:
    try:
        days = [date.fromisoformat(part.strip()) for part in text.split(",")]
    except ValueError:
        raise InputError("Write a date as 2024-12-31, and a start and an end with a comma between them.") from None
    return days if len(days) > 1 else days[0]


def _choices(option: Option, catalogue: Catalogue) -> dict[Any, str]:
    leaves = leaves_of(option.annotation)
    words = {
        word: _PLAIN_NAMES.get(word, str(word))
        for leaf in leaves
        if get_origin(leaf) is Literal
        for word in get_args(leaf)
    }
    if option.picks == "column":
        return words | catalogue.titles
    if option.picks == "wave":
        return words | {wave: wave for wave in catalogue.waves}
    return words if option.choices else {}


def _pick(form: Form, option: Option, name: str | int, choices: dict[Any, str], **more: Any) -> None:
    if option.shape == "list":
        can_be_pattern = option.picks is not None and not option.required
        more = {"select_all": 1000 if option.name in _TAKE_MANY else False} | more
        more = {"placeholder": "Type a name or a label" if option.required else _unset(option)} | more
        form.several(option.title, name, choices, accept_new_options=can_be_pattern, **more)
    else:
        is_optional = option.default is None and not option.required
        form.one(option.title, name, choices, none=_unset(option) * is_optional, **more)


def _table(form: Form, option: Option, catalogue: Catalogue, name: str | int) -> None:
    """Draw a list of a table's keys, and below it a field for each."""
    table_type = next(each for each in alternatives(option.annotation) if get_origin(each) is dict)
    if option.picks == "file":
        is_typed = isinstance(form.get(name), dict) and form.get(name)
        if not is_typed and _file(form, replace(option, title=f"{option.title}, from a file"), name):
            return
    by_column = option.picks in ("column", "file")
    choices = catalogue.titles if by_column else catalogue.waves if option.picks == "wave" else []
    placeholder = "Choose variables" if by_column else "Type a name and press Enter"
    look: dict[str, Any] = {"accept_new_options": True, "help": option.help, "placeholder": placeholder}
    keys = form.keys(option.title, name, choices, option.entry_default, **look)
    entry = replace(option, annotation=items_of(table_type)[0], picks=None, help="", default=None, required=False)
    table = form.within(name)
    for key in keys:
        if by_column and entry.shape == "table":
            _by_category(table, key, option.title, catalogue.categories(key))
        elif by_column and entry.shape == "list":
            table.codes(f"Codes of {key}", key, catalogue.columns(key))
        elif by_column and (codes := code_titles(catalogue.columns(key))):
            table.one(f"{option.title}: {key}", key, codes, shown=None if table.get(key) == {} else table.get(key))
        elif entry.shape == "value":
            title = f"Cost of {key}" if option.entry_default is not None else f"{option.title}: {key}"
            save = partial(_set_entry, table, key, option.entry_default)
            show_field(table, replace(entry, title=title), catalogue, key, save=save)
        else:
            show_field(table, replace(entry, title=f"{option.title}: {key}"), catalogue, key)


def _set_entry(table: Form, key: str, default: Any, value: Any) -> None:
    """Set a table's entry. Its key stays in the table when the field is emptied."""
    entry = default if value is None else value
    table.draft.edit(table.at(key), {} if entry is None else entry)


def _by_category(table: Form, variable: str, title: str, categories: Sequence[str]) -> None:
    """Draw a number field for each category. A numeric variable has none, so the visitor types ranges."""
    if not categories:
        table.keys(
            f"Values or ranges of {variable}", variable, [], placeholder="Such as 18..29", accept_new_options=True
        )
    numbers = table.within(variable)
    for category in dict.fromkeys([*numbers.given, *categories] if not categories else [*categories, *numbers.given]):
        save = None if category in categories else partial(_set_entry, numbers, category, None)
        numbers.number(f"{title} for {variable}: {category}", category, save=save)


def _nested(form: Form, option: Option, catalogue: Catalogue, name: str | int, inner: type[Options]) -> None:
    """Draw an option that is a table of options itself, or a list of such tables."""
    st.caption(literal(option.title), help=literal(option.help) or None)
    tab().places[form.option(name)] = Place(option.title, st.empty())
    if option.shape == "list":
        tables = [form.within(name).within(place, inner) for place in range(len(form.get(name) or ()))]
    else:
        tables = [form.within(name, inner)]
    for place, table in enumerate(tables):
        with st.container(border=True):
            for field in options_of(inner).values():
                show_field(table, field, catalogue)
            if option.shape == "list":
                form.within(name).button("Remove", place, partial(form.within(name).set, place, None))
    if option.shape == "list":
        form.button("Add one", name, lambda: form.set(name, [*(form.get(name) or ()), {}]), icon=":material/add:")


def _file(form: Form, option: Option, name: str | int) -> bool:
    """Draw the fields for a file's path and its upload, and say whether a file is named."""
    draft = form.draft
    stored = form.get(name) or None
    if option.name == "model":
        starting_model(form, option)
        st.page_link(tab().pages["models"], label="Train or upload a model", icon=":material/arrow_forward:")
        return stored is not None
    is_list = option.shape == "list"
    paths = as_list(stored) if stored else []

    def add(path: str | None) -> None:
        form.set(name, [*paths, path] if is_list and path else path)

    if is_list and paths:
        form.several(option.title, name, {path: PureWindowsPath(path).name for path in paths}, help=option.help)
    if takes_paths() or (paths and not is_list):
        form.typed(
            f"Add to: {option.title}" if is_list and paths else option.title,
            f"{name} typed" if is_list and paths else name,
            lambda path: path if path in draft.uploads else str(permitted(path)),
            shown="" if is_list else stored or "",
            save=add,
            help=option.help,
            placeholder="The path of a file",
        )
    key = f"upload {form.option(name)} {tab().uploads_taken}"

    def take() -> None:
        if file := st.session_state.get(key):
            form.change(lambda: add(attach(draft, as_upload(file))), change_to(option.title))
            tab().uploads_taken += 1

    st.file_uploader(literal(f"Upload: {option.title}"), key=key, on_change=later(take), label_visibility="collapsed")
    return bool(paths)


def starting_model(form: Form, option: Option, save: Callable[[str | None], object] | None = None, **more: Any) -> None:
    """Draw the choice of a starting model. One that belongs to another study is copied into this one."""
    draft = form.draft
    others = {
        f"{other.key}/{name}": (other, name)
        for other in workspace().drafts.values()
        for name in other.models
        if other.uploads[name] not in draft.uploads.values()
    }
    choices = {"none": "None: start from nothing"} | {name: name for name in draft.models}
    choices |= {choice: f"{name}, of the study {other.name}" for choice, (other, name) in others.items()}

    def choose(choice: str | None) -> None:
        if choice in others:
            other, name = others[choice]
            choice = draft.keep_model(other.uploads[name])
        (save or partial(form.set, "model"))(choice)

    shipped = "The one that comes with pybridge"
    form.one(option.title, "model", choices, none=shipped, save=choose, help=option.help, **more)
