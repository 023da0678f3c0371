"""The gate in front of every page, file, upload and websocket of the app."""

from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

UPLOAD_MB = 50
UPLOAD_BYTES = UPLOAD_MB * 10**6
_ENVELOPE = 1 << 18  # bytes, for the names and boundaries around uploaded files
_FORBIDDEN = "Open the whole address that inoculum printed when it started, with its key."


class Guard:
    """Lets through only those who have the key, from the app's own pages or the address bar.

    The key in the printed address is kept as a cookie for later requests.
    """

    def __init__(self, app: ASGIApp, host: str, key: str) -> None:
        self.app, self.host, self.key = app, host, key
        # Browsers share cookies among all ports.
        self.cookie = f"inoculum-{host.rpartition(':')[2]}"
        self.headers = {
            # Vue compiles its templates in the page, which takes `unsafe-eval`.
            "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: "
            f"blob:; connect-src 'self' ws://{host}; frame-ancestors 'none'; form-action 'none'; "
            "base-uri 'none'",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Cross-Origin-Resource-Policy": "same-origin",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        request = HTTPConnection(scope)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in self.headers.items():
                    headers.setdefault(name, value)
                if "key" in request.query_params:
                    cookie = f"{self.cookie}={self.key}; Path=/; HttpOnly; SameSite=Strict"
                    headers.append("Set-Cookie", cookie)
            await send(message)

        refusal = self._refusal(request)
        if refusal is None:
            return await self.app(scope, receive, send_with_headers)
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close"})  # before the handshake, this is a 403
        return await refusal(scope, receive, send)

    def _refusal(self, request: HTTPConnection) -> PlainTextResponse | None:
        headers, origin = request.headers, f"http://{self.host}"
        # A page on another port of this computer gets the cookie sent, and may state no origin.
        is_own = headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        kept = request.cookies.get(self.cookie, "") if is_own else ""
        if (
            headers.getlist("host") != [self.host]
            or headers.get("origin", origin) != origin
            or not compare_digest(request.query_params.get("key", kept).encode(), self.key.encode())
        ):
            return PlainTextResponse(_FORBIDDEN, 403)
        if "transfer-encoding" in headers:
            return PlainTextResponse("An upload must state its length.", 411)
        if int(headers.get("content-length", 0)) > UPLOAD_BYTES + _ENVELOPE:
            return PlainTextResponse(f"An upload may hold {UPLOAD_MB} MB at most.", 413)
        return None
