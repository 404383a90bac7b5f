"""The form that makes the open files a panel, with response by wave as the check."""

from collections.abc import Callable
from functools import partial
from pathlib import PureWindowsPath
from typing import Any, get_args

import streamlit as st

from pybridge.archive import Reading
from pybridge.archive.origin import origins
from pybridge.declarations import options_of
from pybridge.errors import InputError, listing
from pybridge.guessing.wave_names import series_in
from pybridge.options import as_list, parse_toml, toml_text
from pybridge.panels import LayoutError, Panel, Recipe
from pybridge.panels.draft import draft_recipe
from pybridge.panels.loading import open_data
from pybridge.panels.recipe import CATEGORIES, ROW_NUMBER, Concept, Demographic, StatusCodes, expand
from pybridge.reporting.display import column_title
from pybridge.reporting.prediction_charts import nonresponse
from pybridge.wording import counted
from views import derive
from views.catalogue import Catalogue, code_titles
from views.declared import show_field
from views.downloads import download
from views.draft import PROPOSAL, Draft, filled
from views.fields import Form
from views.locations import locate_data
from views.messages import WHO_RESPONDED, errors_in_place, literal, show_notes, show_warnings
from views.results import show_chart, show_findings, show_table
from views.work import computed
from views.workspace import tab

_LAYOUTS = {"long": "A row for each person and wave", "wide": "A row for each person", "files": "A file for each wave"}
_ABSENT = {"not_responded": "A missed wave", "not_invited": "Not invited", "exited": "Has left the panel"}
_TRYING = "Looking for the person, the wave and the status"
_PER_WAVE = "A name such as resp_{wave} stands for each wave’s column. Write others into the recipe as text, below."
_SECTIONS = {
    "Files and waves": ("files", "more_files", "waves", "wave_pattern", "wave_in_columns", "wave_columns"),
    "Faulty rows": ("drop_unidentified", "duplicates"),
    "Sample design": ("weight", "household", "cluster", "strata", "cohorts"),
    "Exits and rotation": ("exit_after", "rotation", "age_limit", "dropped", "skip_outcomes"),
    "Dates and fieldwork": ("open_wave", "interview_date", "days_late", "fieldwork", "dates"),
    "Predictors": ("predictors", "covariates", "paradata", "items", "unanswered", "future"),
}
_DRAWN_APART = ("format", "path", "reading", "name", "layout", "id", "wave", "status", "demographics")
#: A recipe may list candidates for these, but a form needs only one.
_ONE_COLUMN = ("weight", "household", "cluster", "strata", "interview_date", "days_late")


def show(draft: Draft) -> None:
    form = Form(draft, ("panel" if draft.has_panel else PROPOSAL,), Recipe)
    locate_data(draft, draft.path)
    if not form.given:
        draft.set(form.address, {"name": PureWindowsPath(draft.name).stem} | _guess(form))
    # The panel comes first, since the form lists its waves. If it fails, the message follows the form.
    panel: Panel | None = None
    fault: InputError | None = None
    try:
        panel = derive.panel(draft) if _is_complete(form) else None
    except InputError as error:
        fault = error
    files = panel.files if panel else derive.files(draft)
    with st.sidebar, errors_in_place():
        _fields(form, Catalogue(files, panel))
    if panel:
        _show_panel(draft, panel)
    elif refusal := _refusal_with_readings(form, is_faulty=fault is not None):
        _offer_readings(form, refusal)
    elif fault:
        raise fault
    else:
        st.info("Say on the left how the data is laid out, and which columns hold the person, the wave or the status.")


def _is_complete(form: Form) -> bool:
    shows_waves = form.within("status").get("column") or form.get("answers") or form.get("wave_columns")
    needs = {"long": form.get("wave"), "wide": shows_waves, "files": True}
    return bool(form.get("id") and needs[form.get("layout")])


def _refusal_with_readings(form: Form, is_faulty: bool) -> LayoutError | None:
    """Find the ways of opening the files that work, given what the form has so far."""
    draft = form.draft
    try:
        if is_faulty:
            location = locate_data(draft, draft.path)
            keys = {key: value for key, value in derive.recipe(draft).given().items() if key != "path"}
            computed(draft, "readings", (origins(location), keys), lambda _: open_data(location, keys), _TRYING)
        else:
            _drafted(form)
    except InputError as error:
        return error if isinstance(error, LayoutError) else None
    return None


def _offer_readings(form: Form, refusal: LayoutError) -> None:
    def take(recipe: Recipe) -> None:
        keys = recipe.given()
        form.draft.edit(form.draft.reading, keys.pop("reading", None))
        kept = {key: form.given[key] for key in ("name", "path", "reading") if key in form.given}
        form.draft.edit(form.address, {key: value for key, value in keys.items() if key != "path"} | kept)

    st.warning(literal(refusal.cause))
    st.text("Take a reading below if it agrees with your field report. Each has been tried on the file.")
    for number, reading in enumerate(refusal.readings, start=1):
        with st.container(border=True):
            st.text(reading.summary)
            form.button("Read it this way", f"reading {number}", partial(take, reading.recipe), type="secondary")


def _show_panel(draft: Draft, panel: Panel) -> None:
    table = panel.table
    size = f"{counted(len(panel.ids), 'person')} in {counted(len(panel.waves), 'wave')}"
    next_step = "" if draft.has_panel else ", and then press the button under them"
    show_findings([f"{size}. Check the numbers below against the field report{next_step}."])
    offered = [offer.sentence for offer in panel.offers]
    show_warnings(draft, offered, panel.offers)
    show_table("waves", table, table[[name for name in table if name == "wave" or table[name].any()]])
    if draft.has_panel:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption("The analyses use this panel, and follow every change to it.", width="content")
            for name in ("effects", "backtest", "score", "weights"):
                st.page_link(tab().pages[name])
    else:
        Form(draft, ()).button("Use this panel", "panel", draft.adopt_proposal, type="primary")
    show_chart("nonresponse", nonresponse([panel]))
    show_notes(note for note in panel.notes if note not in offered)
    download("Save the recipe", "recipe.toml", lambda: derive.recipe(draft).to_toml().encode())


def _guess(form: Form) -> dict[str, Any]:
    """Draft a recipe from the files and the columns chosen so far. It is empty if they leave a doubt."""
    try:
        guess = _drafted(form)
    except InputError:
        return {}
    return Recipe.parse(expand(guess, None)).given() if "based_on" in guess else guess


def _drafted(form: Form) -> dict[str, Any]:
    draft = form.draft
    location = locate_data(draft, draft.path)
    reading = Reading.parse(filled(draft.get(*draft.reading) or {}))
    chosen = (form.get("id"), form.get("wave"), form.within("status").get("column"))
    named = [next(iter(as_list(name or [])), None) for name in chosen]
    inputs = (origins(location), reading, named)
    return computed(draft, "guess", inputs, lambda _: draft_recipe(location, reading, *named), _TRYING)


def _fields(form: Form, catalogue: Catalogue) -> None:
    def guess_the_rest() -> None:
        """Fill the fields that are still empty."""
        for key, value in _guess(form).items():
            if key not in form.given and key != "layout":
                form.set(key, value)

    form.typed("Name", "name")
    layout = form.one("Layout", "layout", _LAYOUTS, then=lambda: form.set("wave", None))
    _person_id(form, catalogue, guess_the_rest)
    if layout == "long":
        form.one("Wave", "wave", catalogue.titles | {ROW_NUMBER: "None: count each person's rows"}, then=guess_the_rest)
    titles = _with_series(form, catalogue)
    _status(form, catalogue, titles)
    if fold := form.section("Demographics", ["demographics"]):
        with fold:
            st.caption("Models travel between panels by these, and they are the default for weights and subgroups.")
            for concept in get_args(Concept):
                _demographic(form.within("demographics"), concept, catalogue, titles)
    placed = {name for names in _SECTIONS.values() for name in names} | set(_DRAWN_APART)
    others = tuple(name for name in Recipe.model_fields if name not in placed and form.option(name) not in tab().places)
    for heading, names in (_SECTIONS | {"More options": others}).items():
        if fold := form.section(heading, names):
            with fold:
                for name in names:
                    _field(form, name, catalogue)
    if fold := form.section("The whole recipe as text", []):
        with fold:
            _as_text(form)


def _person_id(form: Form, catalogue: Catalogue, then: Callable[[], object]) -> None:
    """Ask for the id: one column, or several that together tell a person, such as a household and a line in it."""
    stored = next(iter(as_list(form.get("id") or [])), "")
    first, *others = [stored] if stored in catalogue.titles else [part.strip() for part in stored.split("+")]
    titles = catalogue.titles | {ROW_NUMBER: "None: each row is a person"}
    form.one("Person id", "id", titles, shown=first or None, then=then)

    def add_parts(parts: list[str]) -> None:
        form.set("id", "+".join([first, *parts]))

    if first not in ("", ROW_NUMBER):
        help_text = "Further columns, if only together they tell a person, as a household and a line in it do."
        further = {name: title for name, title in catalogue.titles.items() if name != first}
        form.several("Together with", "id parts", further, others, save=add_parts, help=help_text)


def _field(form: Form, name: str, catalogue: Catalogue) -> None:
    option = options_of(Recipe)[name]
    if name in ("files", "more_files"):
        names = [origin.name for origin in origins(locate_data(form.draft, form.draft.path))]
        form.several(
            option.title, name, {"*": "All files"} | dict(zip(names, names, strict=True)), accept_new_options=True
        )
    elif name in _ONE_COLUMN:
        form.one(option.title, name, _with_series(form, catalogue), none="None", help=option.help)
    else:
        show_field(form, option, catalogue)


def _with_series(form: Form, catalogue: Catalogue) -> dict[str, str]:
    """Title the columns. In a wide file, each series of columns that differ only in their wave comes first."""
    if form.get("layout") != "wide":
        return catalogue.titles
    series = series_in(list(catalogue.titles))
    return {name: f"{name} · {listing(members.values(), 2)}" for name, members in series.items()} | catalogue.titles


def _status(form: Form, catalogue: Catalogue, titles: dict[str, str]) -> None:
    status = form.within("status", StatusCodes)
    is_wide = form.get("layout") == "wide"

    def choose(name: str | None) -> None:
        if is_wide:  # one wave's column stands for its series
            series = series_in(list(catalogue.titles))
            name = next((template for template, members in series.items() if name in members.values()), name)
        form.set("status", name and {"column": name})
        if name and "{wave}" in name:
            form.set("layout", "wide")
            form.set("wave", None)
        if name:
            form.set("status", _guess(form).get("status", {"column": name}))

    by_answers = is_wide or bool(form.get("answers"))
    none = "Whoever gave an answer" if by_answers else "Whoever has a row"
    name = status.one(WHO_RESPONDED, "column", titles, none, save=choose, help=_PER_WAVE)
    if by_answers and not name:
        form.several("Answers", "answers", titles, help=options_of(Recipe)["answers"].help, accept_new_options=True)
    options = options_of(StatusCodes)
    if fold := status.section("What its codes mean", options.keys() - {"column"}):
        with fold:
            columns = catalogue.columns(name) if name else []
            codes = code_titles(columns, with_missing=True)
            for group in StatusCodes().groups if name else ():
                status.codes(options[group].title, group, columns, codes, can_type=not codes, help=options[group].help)
            status.one(options["absent"].title, "absent", _ABSENT, "As the file suggests", help=options["absent"].help)
            if name:
                show_field(status, options["kinds"], catalogue)


def _demographic(demographics: Form, concept: str, catalogue: Catalogue, titles: dict[str, str]) -> None:
    """Draw the fields for each column that the recipe lists for this demographic."""
    title = column_title(concept)
    stored = demographics.get(concept)
    if isinstance(stored, list) and stored:
        forms = [demographics.within(concept).within(place, Demographic) for place in range(len(stored))]
    else:
        forms = [demographics.within(concept, Demographic)]
    for place, form in enumerate(forms):
        label = f"{title}, where that is empty ({place})" if place else title
        save = partial(_choose_demographic, form)
        name = form.one(label, "column", titles, "None", save=save, help=_PER_WAVE)
        if name and concept in CATEGORIES:
            with st.container(border=True):
                columns = catalogue.columns(name)
                codes = code_titles(columns, with_missing=True)
                for category in (*CATEGORIES[concept], "other"):
                    form.within("codes").codes(column_title(category), category, columns, codes, can_type=False)
        elif name and concept == "age":
            form.switch("It is the year of birth", "birth_year")


def _choose_demographic(form: Form, name: str | None) -> None:
    form.draft.edit(form.address, {"column": name} if name else None)


def _as_text(form: Form) -> None:
    draft = form.draft
    apart = {key: form.given[key] for key in ("path", "reading") if key in form.given}

    def replace_recipe(values: dict[str, Any] | None) -> None:
        recipe = Recipe.parse(expand(values or {}, None), "The recipe")
        draft.edit(form.address, recipe.given() | apart)

    text = toml_text({key: value for key, value in filled(form.given).items() if key not in apart})
    form.typed(
        "Recipe",
        "as text",
        lambda typed: parse_toml(typed.encode(), "The text"),
        text,
        replace_recipe,
        st.text_area,
        height=360,
    )
