"""The explorer: widgets and layout. All statistics are the library's.

`streamlit run` imports this file once to find the server, and then runs it as a script after every click.
"""

import streamlit as st
from starlette.middleware import Middleware

from views.server import RecogniseOwner, lifespan

if __name__ == "__main__":
    from views import navigation

    navigation.draw()
else:
    app = st.App(__file__, lifespan=lifespan, middleware=[Middleware(RecogniseOwner)])
