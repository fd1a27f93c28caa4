"""A browser tab's side of Streamlit's protocol. Thirty real tabs would use up the cores that are being measured."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import parse_qs

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.asyncio.client import ClientConnection, connect


class Tab:
    def __init__(self, socket: ClientConnection, page: str) -> None:
        self._socket, self._page, self._page_hash, self._query = socket, page, "", ""
        self._widgets: dict[str, str] = {}  # ids by label
        self._values: dict[str, WidgetState] = {}
        self._cached: set[str] = set()  # as a browser does, so that large messages are sent once
        self.faults: list[str] = []

    @property
    def address(self) -> dict[str, list[str]]:
        return parse_qs(self._query)

    async def rerun(self, *once: WidgetState) -> None:
        request = BackMsg()
        state = request.rerun_script
        state.page_name, state.query_string, state.page_script_hash = self._page, self._query, self._page_hash
        state.cached_message_hashes.extend(self._cached)
        state.widget_states.widgets.extend([*self._values.values(), *once])
        await self._socket.send(request.SerializeToString())
        async for frame in self._socket:
            assert isinstance(frame, bytes)
            if self._take(ForwardMsg.FromString(frame)):
                return

    def _take(self, message: ForwardMsg) -> bool:
        """Returns whether the script has ended."""
        if message.metadata.cacheable:
            self._cached.add(message.hash)
        match message.WhichOneof("type"):
            case "navigation":
                self._page_hash = message.navigation.page_script_hash
            case "page_info_changed":
                self._query = message.page_info_changed.query_string
            case "script_finished":
                return message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN
            case "delta" if kind := message.delta.new_element.WhichOneof("type"):
                element = getattr(message.delta.new_element, kind)
                if kind in ("button", "selectbox"):
                    self._widgets[element.label] = element.id
                elif kind == "bidi_component" and element.id.endswith("-pad"):
                    self._widgets["pad"] = element.id
                elif kind in ("exception", "alert"):
                    self.faults.append(str(element))
        return False

    async def choose(self, label: str, option: str) -> None:
        self._values[label] = WidgetState(id=self._widgets[label], string_value=option)
        await self.rerun()

    async def press(self, label: str) -> None:
        await self.rerun(WidgetState(id=self._widgets[label], trigger_value=True))

    async def draw(self, stroke: list[list[float]]) -> None:
        """What the canvas sends once the pen is up."""
        await self.rerun(WidgetState(id=self._widgets["pad"], json_value=json.dumps({"strokes": [stroke]})))


@asynccontextmanager
async def open_tab(port: int, page: str, cookie: str) -> AsyncIterator[Tab]:
    address = f"ws://localhost:{port}/_stcore/stream"
    async with connect(
        address, additional_headers={"Cookie": cookie}, max_size=None, compression=None, proxy=None
    ) as socket:
        await (tab := Tab(socket, page)).rerun()
        yield tab
