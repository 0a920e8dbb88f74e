"""`cellkind view`."""

from pathlib import Path
from typing import Annotated

import typer


def view(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A result folder.")],
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port; by default any free one.")
    ] = 0,
    open_browser: Annotated[
        bool, typer.Option("--open/--no-open", help="Open the page in your browser.")
    ] = True,
) -> None:
    """Explore a result in your browser, and correct its labels."""
    import threading
    import webbrowser

    from cellkind.browser.access import Access
    from cellkind.browser.server import listen, server_for
    from cellkind.browser.viewer import Viewer

    with listen(port) as listener, (access := Access(listener)).address_to_open() as keyless:
        server = server_for(Viewer(folder.expanduser()), access, listener)
        print(f"The viewer is at {access.address} until you press Ctrl-C.", flush=True)
        if open_browser:  # on a thread, since opening some browsers waits until they close
            threading.Thread(target=webbrowser.open, args=[keyless], daemon=True).start()
        server.serve_forever()
