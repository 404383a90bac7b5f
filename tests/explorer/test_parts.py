"""The explorer's logic that needs no browser."""

import threading
from concurrent.futures import CancelledError

import pandas as pd
import pytest
from streamlit.runtime.scriptrunner import StopException

import pybridge
from pybridge.archive import as_dataset
from pybridge.errors import InputError, spell, spelled
from pybridge.features.variables import rows_with
from views import workspace
from views.draft import Draft, filled
from views.fields import share_from
from views.grouping import check_apart, cut
from views.jobs import BackgroundJob
from views.messages import as_field, literal


def test_an_edit_leaves_the_earlier_values_for_undoing():
    draft = Draft("d", {"panel": {"dropped": [{"after": "1"}, {"after": "2"}]}})
    before = draft.values
    draft.edit(("panel", "dropped", 0), None)
    draft.edit(("panel", "dropped", 0, "column"), "region")
    assert draft.get("panel") == {"dropped": [{"after": "2", "column": "region"}]}
    assert before["panel"] == {"dropped": [{"after": "1"}, {"after": "2"}]}


@pytest.mark.parametrize(("table", "expected"), [("a.dta", {"x": [9]}), ("b.dta", None)])
def test_a_correction_holds_for_the_plain_table_if_that_is_the_same_file(table, expected):
    draft = Draft("d", {"data": table, "panel": {"path": "a.dta"}})
    draft.edit((*draft.reading, "missing", "x"), [9])
    assert draft.get("panel", "reading", "missing") == {"x": [9]}
    assert draft.get("reading", "missing") == expected


def test_begun_entries_are_left_out_and_empty_lists_kept():
    assert filled({"where": {"age": {}}, "controls": [], "dropped": [{}]}) == {"controls": [], "dropped": []}


@pytest.mark.parametrize(
    ("values", "sizes"),
    [
        ([18, 29, 30, 44, 45, 80], {"up to 29": 2, "30 to 44": 2, "45 or more": 2}),
        ([18, 29, 29.5, 44, 44.5, 80], {"up to 29": 2, "over 29 to 44": 2, "over 44": 2}),
    ],
)
def test_cuts_put_each_value_in_one_group(values, sizes):
    column = as_dataset(pd.DataFrame({"age": values})).column("age")
    left = pd.Series(True, range(len(values)))
    for title, codes in cut(column, [44, 29]).items():
        members = left & rows_with(column, codes)
        assert members.sum() == sizes[title]
        left &= ~members
    assert not left.any()


def test_cancelling_stops_a_fit_at_its_next_step(survey):
    cancelled = threading.Event()

    def work(progress):
        cancelled.wait()
        return pybridge.estimate_effects(survey, "dropout", "online", progress=progress)

    job = BackgroundJob(None, work)
    job.cancel()
    cancelled.set()
    assert isinstance(job.outcome.exception(), CancelledError)


def test_work_in_a_thread_names_the_fields():
    with spelled(as_field):
        job = BackgroundJob(
            None, lambda _: [spell("panel.dropped"), spell("panel.responded"), spell("weights.trim", 3)]
        )
    assert job.outcome.result() == ["“Dropped groups”", "“Who responded”", "“Cap” set to 3"]


def test_markup_is_escaped_and_names_are_not():
    assert literal("degree_1b: high") == "degree_1b: high"
    assert literal("![x](y) <b> _a_ :red[z] $1$") == r"!\[x\](y) \<b\> \_a\_ \:red\[z\] \$1\$"


def test_an_edit_that_the_next_click_cuts_short_is_made_whole_by_that_click(monkeypatch):
    tab, draft = workspace.Tab(workspace.Workspace(), ""), Draft("d", {})
    monkeypatch.setattr(workspace, "tab", lambda: tab)
    interruptions = [StopException()]

    def edit():
        with workspace.one_step(draft, "a step"):
            draft.edit(("weights", "trim"), 3)
            if interruptions:
                raise interruptions.pop()
            draft.edit(("weights", "seed"), 1)

    workspace.later(edit)()
    with pytest.raises(StopException):
        workspace.make_pending_edits()
    assert draft.get("weights") is None
    workspace.make_pending_edits()
    assert (draft.get("weights"), len(draft.history.done), len(tab.pending)) == ({"trim": 3, "seed": 1}, 1, 0)


def test_ranges_of_fractions_may_share_an_end_and_those_of_whole_numbers_may_not():
    data = as_dataset(pd.DataFrame({"whole": range(20, 60), "fractions": [each + 0.5 for each in range(20, 60)]}))
    check_apart(data.column("fractions"), ["..30"], {"older": ["30.."]})
    with pytest.raises(InputError, match="already holds 30"):
        check_apart(data.column("whole"), ["..30"], {"older": ["30.."]})


@pytest.mark.parametrize(("typed", "share"), [("0.95", 0.95), ("95", 0.95), ("99,5 %", 0.995), ("1%", 0.01), ("1", 1)])
def test_a_share_may_be_typed_in_per_cent(typed, share):
    assert share_from(typed) == share
