"""Messages in the explorer's terms: they name a field, stand beside it, and offer the remedy. Text stays text."""

import logging
import re
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import streamlit as st

from pybridge.declarations import ANALYSES, TABLES, Option, options_of
from pybridge.declarations.analysis import leaves_of
from pybridge.errors import InputError, listing
from pybridge.options import Options
from pybridge.panels.notes import Offer
from pybridge.panels.recipe import Recipe, built_in, keys_for_responded, overlay
from pybridge.reporting.display import column_title
from views.draft import PROPOSAL, Address, Draft, OtherStudyError
from views.locations import Location, MovedError, as_upload, ask_for_path, attach, permitted
from views.shared_weights import kept_at
from views.work import NotStartedError, forget_failures
from views.workspace import Place, later, one_step, open_draft, run_script, tab, workspace

#: Screen readers are given the backslashes too, so only what could be markup gets one.
_MARKUP = re.compile(r"[\\`*\[\]<>~$#|&@]|:(?=\S)|(?<![^\W_])_|_(?![^\W_])|^[-+=]|(?<=\d)[.)](?= )|(?<=www)\.")
WHO_RESPONDED = "Who responded"
#: Options that the form shows as one field.
_SAME_FIELD = {"panel.responded": "panel.status.column"}


def literal(text: str) -> str:
    """Escape a text for the places where Streamlit insists on Markdown."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def label_of(option: str) -> str:
    """Give the label of the innermost declared field that an address leads to."""
    table, *keys = _SAME_FIELD.get(option, option).split(".")
    if keys[:2] == ["status", "column"]:
        return WHO_RESPONDED
    options = Recipe if table == "panel" and keys[0] in Recipe.model_fields else TABLES.get(table)
    label = column_title(keys[-1] if keys else table)
    for key in keys:
        if options and (declared := options_of(options).get(key)):
            label = declared.title or column_title(key)
            options = None if declared.shape == "table" else inner_options(declared)
    return label


def inner_options(option: Option) -> type[Options] | None:
    """Find the options within an option that is a table, or a list of tables."""
    leaves = leaves_of(option.annotation)
    return next((leaf for leaf in leaves if isinstance(leaf, type) and issubclass(leaf, Options)), None)


def as_field(option: str, value: object) -> str:
    """Spell an option as the explorer has it."""
    label = f"“{label_of(option)}”"
    return label if value is None else f"{label} set to {in_words(value)}"


def change_to(label: str) -> str:
    """Describe an edit of a field, as Undo names it."""
    return f"the change to “{label}”"


def in_words(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, dict):
        return "; ".join(f"{key} {in_words(entry)}" for key, entry in value.items())
    if isinstance(value, list | tuple):
        return listing(map(in_words, value), 12) or "none"
    return str(value)


def show_notes(notes: Iterable[str]) -> None:
    with st.container(gap="xsmall"):
        for note in notes:
            st.text(note)


def show_notices() -> None:
    notices = tab().notices
    while notices:
        st.toast(literal(notices[0]), duration="long")
        del notices[0]


@contextmanager
def errors_in_place() -> Iterator[None]:
    """Show any error where it arose, and let the rest of the page be drawn."""
    try:
        yield
    except NotStartedError:
        pass
    except MovedError as error:
        _offer_to_locate(error)
    except InputError as error:
        _refuse(error)
    except MemoryError:
        st.error("There is not enough memory. Choose fewer columns, or close other programs.")
    except OSError as error:
        st.error(literal(f"{error.filename or 'A file'}: {error.strerror}. Check the path and its permissions."))
        _offer_to_retry()
    except Exception as error:  # its text may quote a cell, so only its place is logged
        place = "".join(traceback.format_tb(error.__traceback__))
        logging.getLogger("pybridge").error("%s\n%s", type(error).__name__, place)
        st.error(f"pybridge failed here ({type(error).__name__}). Please report it, with the lines in the terminal.")


def _refuse(error: InputError) -> None:
    draft = open_draft()
    message = literal(str(error))
    if error.option is None or draft is None:
        st.error(message)
        _offer_to_retry()
        return
    if isinstance(error, OtherStudyError) and error.draft is not draft:
        st.error(message)
        _link_to(error.draft, error)
        return
    place = _place_of(error.option)
    if place and place.section and tab().opened_for.get(place.section) != message:
        tab().opened_for[place.section] = message
        tab().sections_to_open.add(place.section)
        st.rerun()
    if place and place.below:
        st.warning(literal(f"“{place.label}” needs a change. The message is below that field."))
        with place.below.container(key=_unused_key("problem")):
            st.error(message)
            _offer_remedy(draft, error)
            _scroll_to_problem(message)
        return
    st.error(message)
    with st.container(horizontal=True, vertical_alignment="center"):
        _offer_remedy(draft, error)
        _link_to(draft, error)


def _scroll_to_problem(message: str) -> None:
    run_script(
        "setTimeout(() => document.querySelector('[class*=st-key-problem]')"
        f"?.scrollIntoView({{block: 'nearest'}}), 300) // {hash(message)}"
    )


def _unused_key(name: str) -> str:
    """Make a new key for a widget, since one fault may be met twice on a page."""
    places = tab().places
    key = f"{name} {len(places)}"
    places[key] = Place(name, None)
    return key


def _place_of(option: str) -> Place | None:
    """Find the option's field, or else the nearest one within it or around it."""
    option = ".".join(map(str, kept_at(tuple(_SAME_FIELD.get(option, option).split(".")))))
    places = tab().places
    within = (place for name, place in places.items() if name.startswith(f"{option}."))
    around = (places[name] for name in sorted(places, reverse=True) if option.startswith(f"{name}."))
    return places.get(option) or next(within, None) or next(around, None)


def _link_to(draft: Draft, error: InputError) -> None:
    """Draw a button that leads to the field, in the study that has the fault."""
    assert error.option
    table = error.option.partition(".")[0]
    whose = "" if draft is open_draft() else f" of {draft.name}"
    label = literal(f"Go to “{label_of(error.option)}”{whose}")
    if st.button(label, key=_unused_key("go to"), type="tertiary", icon=":material/arrow_forward:"):
        draft.display["data"] = "Panel" if table in ("panel", PROPOSAL) else "Codebook"
        tab().show(draft)
        tab().wanted_field = (error.option, str(error))
        st.switch_page(tab().pages[table if table in ANALYSES else "data"])


def lead_to_wanted_field() -> None:
    """Open the section of the field that "Go to" led to, and repeat the message below it."""
    if tab().wanted_field is None:
        return
    option, message = tab().wanted_field or ("", "")
    place = _place_of(option)
    if place and place.section:
        tab().sections_to_open.add(place.section)
        st.rerun()
    if place and place.below and not any(name.startswith("problem") for name in tab().places):
        with place.below.container(key=_unused_key("problem")):
            st.info(literal(message))
            _scroll_to_problem(message)
    tab().wanted_field = None


def _offer_remedy(draft: Draft, error: InputError) -> None:
    assert error.option
    typed = [address for address, text in draft.unreadable.items() if text.option == error.option]
    if typed:
        discard = later(partial(draft.discard_typed, typed[0]))
        st.button("Discard what was typed", key=_unused_key("remedy"), on_click=discard)
    elif error.value is not None:
        remedy_button(draft, error.option, error.value)
    else:
        _offer_default(draft, error.option, str(error))


def _offer_default(draft: Draft, option: str, message: str) -> None:
    """Offer to go back to the default. If the option has an entry for each variable, only the one at fault does."""
    table, name, entry = (*option.split(".", 2), "", "")[:3]
    declared = options_of(TABLES[table]).get(name) if table in ANALYSES else None
    address = kept_at((table, name))
    given = draft.get(*address)
    if declared is None or declared.required or given is None:
        return
    if not isinstance(given, dict):
        edit_button(draft, "Use the default", partial(draft.edit, address, None))
        return
    named = [key for key in given if re.search(rf"(?<!\w){re.escape(key)}(?!\w)", entry or message, re.IGNORECASE)]
    for key in named:
        edit_button(draft, f"Use the default for {key}", partial(draft.edit, (*address, key), None))


def remedy_button(draft: Draft, option: str, value: object) -> None:
    edit_button(draft, f"Set “{label_of(option)}” to {in_words(value)}", partial(_apply_remedy, draft, option, value))


def edit_button(draft: Draft, label: str, edit: Callable[[], object]) -> None:
    def make() -> None:
        with one_step(draft, f"the click on “{label}”"):
            edit()

    st.button(literal(label), key=_unused_key("remedy"), on_click=later(make), wrap=True)


def show_warnings(draft: Draft, warnings: Iterable[str], offers: Iterable[Offer]) -> None:
    """Show each warning, with a button for any change to the recipe that it proposes."""
    proposed = {offer.sentence: offer for offer in offers}
    for warning in warnings:
        with st.container(key=_unused_key("caution"), gap="xsmall"):
            st.text(warning)
            offer = proposed.get(warning)
            if offer and offer.value is None:
                _link_to(draft, InputError(warning, option=offer.option))
            elif offer:
                remedy_button(draft, offer.option, offer.value)


def _apply_remedy(draft: Draft, option: str, value: Any) -> None:
    table, *keys = map(str, kept_at(tuple(option.split("."))))
    recipe = "panel" if draft.has_panel else PROPOSAL
    root: Address = {"reading": draft.reading, "panel": (recipe,)}.get(table, (table,))
    if option in ("panel.responded", "panel.recipe"):
        changes = keys_for_responded(value) if option == "panel.responded" else built_in(value)
        draft.edit(root, overlay(draft.get(*root) or {}, changes))
        return
    present = draft.get(*root, *keys)
    if isinstance(present, dict) and isinstance(value, dict):
        value = present | value
    elif option == "panel.rotation" and not isinstance(value, dict):
        value = {"waves": value}
    draft.edit((*root, *keys), value)


def _offer_to_retry() -> None:
    draft = open_draft()
    if draft and any(job.outcome.done() and job.outcome.exception() for job in draft.jobs.values()):
        st.button("Try again", key=_unused_key("retry"), type="tertiary", on_click=forget_failures, args=(draft,))


def _offer_to_locate(error: MovedError) -> None:
    draft = error.draft
    st.warning(literal(str(error)))
    found: Location | None = None
    with errors_in_place():
        for other in workspace().drafts.values():
            is_candidate = other is not draft and other.path not in ("", error.path) and not other.example_folder
            if is_candidate and st.button(literal(f"Use the data of {other.name}"), key=_unused_key("use")):
                found = other.uploads.get(other.path) or permitted(other.path)
        found = ask_for_path("Where the data is now", "Locate", _unused_key("locate")) or found
        if file := st.file_uploader("Or upload it", key=_unused_key(f"locate {tab().uploads_taken}")):
            tab().uploads_taken += 1
            found = as_upload(file)
    if found:
        with one_step(draft, "the locating of the data"):
            if draft.has_panel and draft.path == error.path:
                draft.set(("panel", "path"), attach(draft, found))
            if draft.get("data") == error.path or not draft.has_panel:
                draft.set(("data",), attach(draft, found))
        st.rerun()
