"""Training, uploading and choosing the model from which predictions start."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import streamlit as st

import pybridge
from pybridge.archive import Upload
from pybridge.declarations import ANALYSES, options_of
from pybridge.prediction.model import load_model
from views import derive
from views.analysis import needs_data
from views.declared import starting_model
from views.downloads import download
from views.draft import Draft
from views.fields import Form
from views.locations import as_upload, ask_for_path, locate
from views.messages import change_to, errors_in_place, show_notes
from views.work import computed
from views.workspace import one_step, open_draft, tab, workspace

#: The analyses that start from a model.
_USERS = [
    name
    for name, analysis in ANALYSES.items()
    if any(option.name == "model" and option.picks == "file" for option in options_of(analysis.options).values())
]


def page() -> None:
    st.header("Starting model", anchor=False)
    st.text(
        "Predictions start from what a model has learned on other panels, and then learn from this panel's own waves. "
        "A model holds coefficients only, and no person's data."
    )
    draft = open_draft()
    if draft is None or not draft.has_panel:
        needs_data(draft)
        return
    for heading, part in {"In use": _in_use, "Train one": _train, "Open one": _open}.items():
        with st.container(border=True):
            st.subheader(heading, anchor=False)
            with errors_in_place():
                part(draft)


def _use(draft: Draft, model: str | None) -> None:
    for name in _USERS:
        draft.edit((name, "model"), model)


def _use_new(draft: Draft, model: str) -> None:
    with one_step(draft, change_to("Starting model")):
        _use(draft, model)
    st.rerun()


def _in_use(draft: Draft) -> None:
    first = ANALYSES[_USERS[0]]
    chosen = {draft.get(name, "model") for name in _USERS}
    titles = " and the ".join(ANALYSES[name].title.lower() for name in _USERS)
    option = replace(options_of(first.options)["model"], title=f"Starting model of the {titles}")
    starting_model(Form(draft, (), None), option, shown=draft.get(first.name, "model"), save=partial(_use, draft))
    if len(chosen) > 1:
        st.caption(f"At present they differ; this is the one of the {first.title.lower()}. Choosing here sets all.")
    path = draft.get(first.name, "model")
    if path == "none":
        return
    model = load_model(path and locate(draft, path))
    if model:
        show_notes(model.card())
        download("Save this model", Path(path or "model.json").name, model.to_json, as_named=True)


def _train(draft: Draft) -> None:
    drafts = {key: other for key, other in workspace().drafts.items() if other.has_panel}
    keys = st.multiselect(
        "Panels to learn from",
        list(drafts),
        [key for key in drafts if key != draft.key],
        format_func=lambda key: drafts[key].name,
        key=f"teachers {draft.key}",
        placeholder="Choose among the open panels",
    )
    if not keys:
        return
    panels = [derive.panel_of_another(drafts[key]) for key in keys]
    train = partial(pybridge.train_model, panels)
    model = computed(draft, "train", panels, lambda _: train(), "Training", "Train and use it")
    trained = Upload(f"model of {', '.join(drafts[key].name for key in keys)}.json", model.to_json())
    if draft.display.get("trained") is not draft.jobs["train"]:
        draft.display["trained"] = draft.jobs["train"]
        _use_new(draft, draft.keep_model(trained))
    st.caption("It is trained, and in the list above. Save it there to keep it.")


def _open(draft: Draft) -> None:
    if path := ask_for_path("Path of a saved model", "Use it", "model path"):
        load_model(path)
        _use_new(draft, str(path))
    if file := st.file_uploader("Upload a saved model", ["json"], key=f"model {tab().uploads_taken}"):
        upload = as_upload(file)
        load_model(upload)
        tab().uploads_taken += 1
        _use_new(draft, draft.keep_model(upload))
