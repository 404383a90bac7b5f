"""The explorer: widgets and layout. All statistics are the library's."""

import streamlit as st

from views import check, data, effects, fieldwork, prediction, sidebar, start
from views.errors import errors_in_place
from views.files import follow_disk
from views.session import session

# Narrower margins than Streamlit's, and charts that shrink to their column where they would overflow it.
# A table's own download would give only the rows on the page.
_STYLE = """<style>
[data-testid=stMainBlockContainer] { padding: 3rem 2.5rem; }
[data-testid=stVegaLiteChart], [data-testid=stVegaLiteChart] svg.marks { max-width: 100%; height: auto; }
[data-testid=stDataFrame] button[aria-label="Download as CSV"] { display: none; }
</style>"""

st.set_page_config(page_title="pybridge", page_icon="📋", layout="wide", initial_sidebar_state=230)
st.html(_STYLE)
pages = {
    "start": st.Page(start.page, title="Start", default=True),
    "data": st.Page(data.page, title="Data", url_path="data"),
    "effects": st.Page(effects.page, title="Effects", url_path="effects"),
    "prediction": st.Page(prediction.page, title="Prediction", url_path="prediction"),
    "fieldwork": st.Page(fieldwork.page, title="Fieldwork", url_path="fieldwork"),
    "check": st.Page(check.page, title="Check against R", url_path="check"),
}
session().pages = pages
current = st.navigation(list(pages.values()))
with st.container(), errors_in_place():
    follow_disk()
with errors_in_place():
    current.run()
with st.sidebar, errors_in_place():
    sidebar.show()
