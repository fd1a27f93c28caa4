"""Send the style sheets with the page itself. With st.html, they would arrive after what they style."""

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from core import paths
from core.server.visitors import asks_for_a_page

FOLDER = paths.ROOT / "pages" / "widgets"
SHEETS = ("page.css", "panel.css", "figures.css", "learning.css")
# Without these, Streamlit answers with the whole page, uncompressed.
SHORTCUTS = (b"accept-encoding", b"if-none-match", b"if-modified-since", b"range")


class Styled:
    """Middleware that ends the body with the sheets. There they outrank the rules that Streamlit adds to the head."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        sheets = b"".join((FOLDER / sheet).read_bytes() for sheet in SHEETS)
        self.ending = b"<style>%b</style><script>%b</script></body>" % (sheets, (FOLDER / "history.js").read_bytes())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not asks_for_a_page(scope):
            return await self.app(scope, receive, send)
        is_page = False

        async def send_styled(message: Message) -> None:
            nonlocal is_page
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if is_page := headers.get("content-type", "").startswith("text/html"):  # a download asks for one too
                    del headers["content-length"]
            elif is_page:
                message["body"] = message["body"].replace(b"</body>", self.ending)
            await send(message)

        wanted = [(name, value) for name, value in scope["headers"] if name not in SHORTCUTS]
        return await self.app({**scope, "headers": wanted}, receive, send_styled)
