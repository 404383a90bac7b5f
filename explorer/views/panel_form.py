"""The widgets that the pages about a panel share."""

from pybridge.panels import Panel
from pybridge.reporting.display import column_title
from views.session import session
from views.widgets import Form, column_titles, needs


def has_panels() -> bool:
    if not session().panels:
        needs("Make a file a panel first, or open a recipe or a simulated example.")
    return bool(session().panels)


def chosen_panel() -> Panel:
    state = session()
    return state.panels[Form("target").one("Panel", "panel", list(state.panels), then=state.leave_target)]


def variable_titles(panel: Panel) -> dict[str, str]:
    """The common demographics, then the files' columns."""
    titles = {name: column_title(name) for name in panel.demographics}
    for data in panel.files:
        titles |= {name: title for name, title in column_titles(data).items() if name not in titles}
    return titles


def starting_model(form: Form) -> None:
    note = "The path of a saved model, or none to start from nothing."
    form.text("Starting model", "model", placeholder="The one that comes with pybridge", help=note)
