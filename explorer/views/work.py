"""Waiting for work, with progress and a way to stop it."""

from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

from pybridge.progress import Progress
from views.draft import Draft
from views.jobs import BackgroundJob

_Outcome = TypeVar("_Outcome")
#: Work that ends sooner shows no progress bar.
_PATIENCE_SECONDS = 0.6


class NotStartedError(Exception):
    """Work waits for its button, which is on the page. What would follow from it is not drawn."""


def computed(
    draft: Draft,
    topic: str,
    inputs: Any,
    work: Callable[[Progress], _Outcome],
    doing: str = "Working",
    button: str = "",
) -> _Outcome:
    """Give the outcome of `work` for these inputs, kept or new. With a `button`, new work waits for a click on it."""
    job = draft.jobs.get(topic)
    if job and job.inputs != inputs:
        job.cancel()
    if job is None or job.cancelled or job.inputs != inputs:
        was_stopped = job is not None and job.inputs == inputs
        if (was_stopped or button) and topic not in draft.requested:
            st.button(button or "Start again", type="primary", on_click=draft.requested.add, args=(topic,))
            raise NotStartedError
        job = draft.jobs[topic] = BackgroundJob(inputs, work)
    draft.requested.discard(topic)
    if not job.ends_within(_PATIENCE_SECONDS):
        _watch(job, f"{draft.key} {topic}", doing)
    if job.cancelled:  # from another tab
        st.rerun()
    outcome: _Outcome = job.outcome.result()
    return outcome


def _watch(job: BackgroundJob, name: str, doing: str) -> None:
    place = st.empty()
    with place.container(key=f"working {name}"):  # the style sheet hides the outdated page while this is on it
        bar = st.progress(job.share_done, f"{doing}…")
        st.button("Cancel", key=f"cancel {name}", on_click=job.cancel)
    while not job.ends_within(0.25):
        bar.progress(job.share_done, f"{doing}… {job.seconds:.0f} s")
    place.empty()


def forget_failures(draft: Draft) -> None:
    """Let failed work be tried again. Its fault may lie outside the study, such as a file that is held open."""
    draft.jobs = {
        topic: job for topic, job in draft.jobs.items() if not (job.outcome.done() and job.outcome.exception())
    }
