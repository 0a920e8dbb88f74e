"""`cellkind view`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from cellkind.cli.options import DEFAULT_OUTPUT, flag, number


def view(
    folder: Annotated[Path, Argument(metavar="DIR", help="A result folder.")] = DEFAULT_OUTPUT,
    port: Annotated[int, number("The port; 0 takes any free one.", min=0, max=65535)] = 0,
    open_browser: Annotated[
        bool, flag("Open the page in your browser.", "--open/--no-open")
    ] = True,
) -> None:
    """Explore a result in your browser, and correct its labels."""
    import threading
    import webbrowser

    from cellkind.browser.access import Access
    from cellkind.browser.server import listen, server_for
    from cellkind.browser.viewer import Viewer
    from cellkind.io.result import FILES

    folder = folder.expanduser()
    if folder.name in FILES and folder.is_file():  # such as the report
        folder = folder.parent
    with listen(port) as listener, (access := Access(listener)).address_to_open() as keyless:
        server = server_for(Viewer(folder), access, listener)
        print(f"The viewer is at {access.address} until you press Ctrl-C.", flush=True)
        if open_browser:  # on a thread, since opening some browsers waits until they close
            threading.Thread(target=webbrowser.open, args=[keyless], daemon=True).start()
        server.serve_forever()
