"""The addresses at which people can reach the app, and their QR codes."""

import io
import ipaddress
import socket
from typing import NamedTuple

import psutil
import segno

from core import paths
from core.server.tunnel import tunnel

EVERY_INTERFACE = ("", "0.0.0.0", "::")
WHO_CAN_REACH_WHAT = """\
  Anyone on the internet who has this address can now use the app: draw, upload photos, and train on this machine
  within its limits. They can open the models that you gave with --model, and any run or challenge whose link they have.
  They cannot reach your other files or the Owner page. All of it passes through Cloudflare. Ctrl-C ends it."""


def _is_local(host: str) -> bool:
    try:
        return (address := ipaddress.ip_address(host)).is_loopback or address.is_link_local
    except ValueError:
        return host == "localhost"


class Listener(NamedTuple):
    """Where the server listens."""

    host: str
    port: int
    base_path: str  # empty, or such as /lab

    def _origin(self, host: str) -> str:
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    @property
    def own_origin(self) -> str:
        return self._origin("localhost" if self.host in (*EVERY_INTERFACE, "127.0.0.1") else self.host)

    @property
    def owners_address(self) -> str:
        return (f"https://{paths.space_host()}" if paths.space_host() else self.own_origin) + self.base_path

    def for_others(self) -> list[str]:
        """The addresses that work on other machines, the farthest-reaching first."""
        if paths.space_host():
            return [self.owners_address]
        hosts = [self.host]
        if self.host in EVERY_INTERFACE:
            cards = psutil.net_if_addrs().values()
            hosts = [one.address for card in cards for one in card if one.family == socket.AF_INET]
        origins = [tunnel.origin, *(self._origin(host) for host in hosts if not _is_local(host))]
        return [origin + self.base_path for origin in origins if origin]

    def announce_the_tunnel(self) -> None:
        address = tunnel.origin + self.base_path
        segno.make_qr(address).terminal(code := io.StringIO(), border=2)
        print(f"\n  The public address: {address}\n\n{code.getvalue()}\n{WHO_CAN_REACH_WHAT}\n", flush=True)


def qr_picture(address: str) -> str:
    """A PNG, as a data URL."""
    return segno.make_qr(address).png_data_uri(scale=16, border=3)
