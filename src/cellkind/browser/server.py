"""The viewer's web server. It has two routes, and neither takes a path to a file."""

import base64
import inspect
import socket
from collections.abc import Callable
from typing import Any

import numpy as np
from flask import Flask, Response, abort, request
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from cellkind.browser.access import LOOPBACK, Access
from cellkind.browser.document import document
from cellkind.browser.packing import Json
from cellkind.browser.viewer import Viewer
from cellkind.errors import CellkindError

QUESTIONS = (
    "gene",
    "scores",
    "explain",
    "compare",
    "recluster",
    "cluster_by_scores",
    "label",
    "undo",
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def create_app(viewer: Viewer, access: Access) -> Flask:
    """`GET /` is the page; `POST /api/NAME` calls that method of the viewer with a JSON object."""
    app = Flask(__name__, static_folder=None)
    # Any other host name could be one that a web site has pointed at this machine.
    app.config["TRUSTED_HOSTS"] = [LOOPBACK, "localhost"]
    app.config["MAX_CONTENT_LENGTH"] = 2**16 + viewer.cells.n_obs

    @app.before_request
    def check() -> None:
        if request.origin not in (None, f"http://{request.host}"):
            abort(403, "The viewer answers only its own page.")
        if not access.admits(request):
            abort(403, "Open the whole address that cellkind view printed, with its key.")
        if viewer.identity_on_disk() != viewer.identity:
            abort(409, "The result has been replaced or moved. Start cellkind view again.")

    @app.get("/")
    def page() -> Response:
        return Response("".join(document(viewer.content())), mimetype="text/html")

    @app.post(f"/api/<any({', '.join(QUESTIONS)}):question>")
    def answer(question: str) -> Json:
        # Selections are by position, so those of another result would hit the wrong cells.
        if request.args.get("id", viewer.identity) != viewer.identity:
            abort(409, "This page shows an earlier result. Reload it.")
        method = getattr(viewer, question)
        return method(**_arguments(method, request.get_json(), viewer.cells.n_obs))

    @app.errorhandler(CellkindError)
    def refuse(error: CellkindError) -> Response:
        return Response(str(error), 400, mimetype="text/plain")

    @app.errorhandler(HTTPException)
    def fail(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    return app


def listen(port: int) -> socket.socket:
    """A socket on loopback; port 0 takes a free one."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise CellkindError(
            f"Port {port} cannot be used: {error.strerror}. Choose another, or leave out --port."
        ) from error


def server_for(viewer: Viewer, access: Access, listener: socket.socket) -> BaseWSGIServer:
    """A server that answers on `listener` once `serve_forever` is called."""
    app, handler = create_app(viewer, access), _QuietHandler
    return make_server(LOOPBACK, 0, app, True, request_handler=handler, fd=listener.fileno())


class _QuietHandler(WSGIRequestHandler):
    def log_request(self, *_: Any, **__: Any) -> None:
        """A line for each request would bury the address."""


def _arguments(method: Callable[..., Json], given: Any, n_cells: int) -> Json:
    """The JSON object as arguments of the types that the method declares."""
    signature = inspect.signature(method)
    try:
        arguments = signature.bind(**given).arguments
        return {
            name: _converted(value, signature.parameters[name].annotation, n_cells)
            for name, value in arguments.items()
        }
    except (TypeError, ValueError) as error:
        raise CellkindError(f"The request does not fit '{method.__name__}': {error}.") from error


def _converted(value: Any, kind: Any, n_cells: int) -> Any:
    if kind in (str, int, float):
        if not isinstance(value, int | float if kind is float else kind):
            raise TypeError(f"{value!r} is not of type {kind.__name__}")
        return value
    bits = np.frombuffer(base64.b64decode(value, validate=True), np.uint8)
    if len(bits) != -(-n_cells // 8):
        raise ValueError(f"a selection needs one bit for each of {n_cells:,} cells")
    return np.unpackbits(bits, count=n_cells).astype(bool)
