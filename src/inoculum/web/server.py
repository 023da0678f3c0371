"""`app`: serve the pages to this computer alone."""

import secrets
import socket
import webbrowser
from pathlib import Path
from threading import Thread

from inoculum.core.errors import InputError, import_extra
from inoculum.core.options import Between, File
from inoculum.io.reach import confine

_HOST = "127.0.0.1"


def serve(folder: File | None = None, *, port: int | None = None, browser: bool = True) -> None:
    """Print the app's address, and serve it until Ctrl-C.

    Args:
        folder: The only folder that the app reaches; the home folder by default.
        port: Port to listen on; any free one by default.
        browser: Whether to open the address in a web browser.
    """
    root = Path(folder or Path.home()).expanduser().resolve()
    if not root.is_dir():
        raise InputError(f"{root} is not a folder.\nGive the folder that holds your data.")
    import_extra("nicegui", "app", "The app")
    import uvicorn

    from inoculum.web.guard import Guard
    from inoculum.web.pages.site import site

    with _listener(port or 0) as listener:
        confine(root)
        host, key = f"{_HOST}:{listener.getsockname()[1]}", secrets.token_urlsafe(32)
        config = uvicorn.Config(
            Guard(site(), host, key),
            log_level="warning",
            proxy_headers=False,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=2,
        )
        address = f"http://{host}/?key={key}"
        print(f"{address}\nOpen that address in a browser. Ctrl-C stops the app.", flush=True)
        if browser:
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        uvicorn.Server(config).run([listener])


def _listener(port: int) -> socket.socket:
    Between(0, 65535).check("port", port)
    try:
        return socket.create_server((_HOST, port))
    except OSError as error:
        raise InputError(
            f"Port {port} is in use, or is not allowed.\nLeave out `--port`, or give another."
        ) from error
