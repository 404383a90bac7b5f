"""The explorer: widgets and layout. All statistics are the library's."""

import streamlit as st

from views import check, data, effects, fieldwork, prediction, start, studies
from views.session import session
from views.widgets import errors_in_place

st.set_page_config(page_title="pybridge", page_icon="📋", layout="wide")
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
with errors_in_place():
    current.run()
with st.sidebar, errors_in_place():
    studies.sidebar()
