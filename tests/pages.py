"""A page's script without a browser."""

from streamlit.testing.v1 import AppTest

from core import paths


def _script(file):
    import runpy
    import sys
    from unittest import mock

    sys.modules.setdefault("streamlit_drawable_canvas", mock.Mock())  # it can be imported only in a running app
    with (
        mock.patch("streamlit.context", cookies={"digitlab_visitor": "a secret"}, timezone="UTC"),
        mock.patch("streamlit.page_link"),  # which needs the whole app
        mock.patch("core.server.scheduler.Scheduler.warm"),
    ):
        runpy.run_path(file)


def open_page(name, **address):
    page = AppTest.from_function(_script, args=(str(paths.ROOT / f"pages/{name}.py"),), default_timeout=60)
    page.query_params.update(address)
    assert not page.run().exception
    return page


def words(page):
    return "\n".join(text.value for text in (*page.markdown, *page.caption)).replace("\\", "")
