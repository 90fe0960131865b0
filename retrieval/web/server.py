"""Listening for requests, and being ready for the first."""

import io
import ipaddress
import re
import secrets
import socket
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress

import anyio.to_thread
import uvicorn
from PIL import Image, ImageDraw

from indexer.errors import InvalidInputError, NoShapeError, ShapemoverError
from indexer.runtime.threads import job_count
from retrieval.index import Index
from retrieval.pictures import hit_svg, shape_svg
from retrieval.web.app import create_app
from retrieval.web.guard import EditAccess, Hosts
from retrieval.web.scans import KEPT_BYTES
from retrieval.web.service import Service
from retrieval.web.view import Limits, PinnedIndex

LOOPBACK = "127.0.0.1"
MOST_THREADS = 4  # each may hold a decoded upload
SHUTDOWN_SECONDS = 3
DECODING_SECONDS = 1.5  # spent on pages before the first request
SECRET_FORM = r"[A-Za-z0-9_-]{16,}"  # it stands in an address and in a header


class Server(uvicorn.Server):
    """The page and API of an index. It holds its port from the start; `run` answers on it.

    Port 0 takes any free one. `names` are further host names by which it may be asked.
    With `edit` it takes edits. If others can reach it, those need `secret`, or one made at random.
    """

    def __init__(
        self,
        index: Index,
        *,
        host: str = LOOPBACK,
        port: int = 0,
        names: Iterable[str] = (),
        limits: Limits | None = None,
        edit: bool = False,
        secret: str | None = None,
    ) -> None:
        names = list(names)
        if secret is not None and not re.fullmatch(SECRET_FORM, secret):
            raise InvalidInputError(
                "a secret is 16 or more letters, digits, hyphens or underscores"
            )
        self.listener = _listen(host, port)
        try:
            address = ipaddress.ip_address(self.listener.getsockname()[0])
            self.public = not address.is_loopback
            hosts = hosts_for(host, names, public=self.public)
            if self.public or names:
                secret = secret or secrets.token_urlsafe(18)
            self.secret = secret if edit else None
            access = EditAccess(enabled=edit, secret=self.secret)
            self.service = Service(index, limits or Limits(), access)
            app = create_app(self.service, hosts)
            warm_up(self.service.view)
        except BaseException:
            self.listener.close()
            raise
        shown = "localhost" if address.is_unspecified else str(address)
        shown = f"[{shown}]" if ":" in shown else shown
        self.url = f"http://{shown}:{self.listener.getsockname()[1]}/"
        self._threads = min(job_count(index.jobs) + 2, MOST_THREADS)
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=60,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        config.load()
        super().__init__(config)

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        anyio.to_thread.current_default_thread_limiter().total_tokens = self._threads
        with self.listener, closing(self.service.jobs):
            await super().serve([self.listener])


def hosts_for(host: str, names: Iterable[str], *, public: bool) -> Hosts:
    """A public server also answers to any address, and to this machine's name."""
    own = [socket.gethostname()] if public else []
    return Hosts(names=frozenset(n.lower() for n in (host, *names, *own)), any_address=public)


def warm_up(view: PinnedIndex) -> None:
    """Do once all that a request may do, so that no kernel is compiled or loaded during one."""
    if not len(view):
        return
    for file in _sample_files():
        with suppress(NoShapeError):  # under a fixed threshold
            shape = view.shape_of(file)
            hit = view.search(shape, k=1, inline=True).hits[0]
            hit_svg(view, file, view.member(hit.id), shape=shape)
    if len(view.snapshot.prototypes.stack):
        shape_svg(view.written_prototype(1))
    _decode_pages(view)


def _decode_pages(view: PinnedIndex) -> None:
    """The hits of one search lie on many pages, and each must be decoded to show them."""
    deadline, room = time.thread_time() + DECODING_SECONDS, KEPT_BYTES
    for row in view.layout.firsts:
        with suppress(InvalidInputError):  # a writer has just replaced the item
            scan = view.scan_of(view.item(int(view.snapshot.rows["id"][row])))
            room -= scan.bytes if scan else 0
        if room < 0 or time.thread_time() > deadline:
            return


def _sample_files() -> Iterator[bytes]:
    """What the page sends, a small PNG and an unevenly lit photograph: each has its kernels."""
    for side, kind, shade in ((240, "PPM", 0), (64, "PNG", 0), (1200, "JPEG", 0.4)):
        light = [round(255 - shade * level) for level in range(256)]
        page = Image.linear_gradient("L").point(light).resize((side, side))
        box = (side / 4, side / 4, side * 3 / 4, side * 3 / 4)
        ImageDraw.Draw(page).arc(box, 0, 270, fill=0, width=side // 30)
        page.save(file := io.BytesIO(), kind)
        yield file.getvalue()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # TypeError: a name that cannot be encoded
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0].lower()
        raise ShapemoverError(
            f"cannot listen on {host} port {port}: {cause}; choose another --port or --host"
        ) from None
    # Connections inherit this. Without it, a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
