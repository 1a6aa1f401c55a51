"""ASGI middleware that applies the access rules before any route runs."""

from collections.abc import Collection

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from blocktag_services.access.origins import comes_from_another_site, names_this_service
from blocktag_services.access.token import COOKIE_SECONDS, bears_token, cookie_is_valid, new_cookie

SESSION_PATH = "/v1/session"
COOKIE_NAME = "blocktag_session"

# These hold no user's data: the probes, and what a browser needs in order to ask for the token.
_OPEN_PATHS = frozenset({"/", "/healthz", "/readyz", "/docs", "/openapi.json", "/favicon.ico"})
_OPEN_FOLDER = "/static/"
_PROTECTIVE_HEADERS = {
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "referrer-policy": "same-origin",
}


class AccessGuard:
    """Refuses foreign sites, unknown host names and, given a token, callers without it.

    It also answers `/v1/session`. POST swaps the bearer token for a cookie, GET tells whether
    the caller is let in, and DELETE drops the cookie; each answers 204 or 401.
    """

    def __init__(
        self, app: ASGIApp, *, token: str | None = None, allowed_hosts: Collection[str] = ()
    ) -> None:
        self._app = app
        self._token = token
        self._allowed_hosts = allowed_hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] == "websocket":
            return await send({"type": "websocket.close"})

        async def send_protected(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _PROTECTIVE_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        responder = self._own_answer(Request(scope)) or self._app
        return await responder(scope, receive, send_protected)

    def _own_answer(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        # With a token any name is safe: a rebound page has neither the token nor the cookie.
        if not self._token and not names_this_service(headers.get("host", ""), self._allowed_hosts):
            return _refusal(403, "unknown host name: use localhost, or set BLOCKTAG_ALLOWED_HOSTS")
        if comes_from_another_site(request.method, headers):
            return _refusal(403, "requests from other web sites are refused")
        if path == SESSION_PATH and request.method in ("GET", "POST", "DELETE"):
            return self._session(request)
        is_open = path in _OPEN_PATHS or path.startswith(_OPEN_FOLDER)
        if (is_open and request.method in ("GET", "HEAD")) or self._is_let_in(request):
            return None
        return _token_needed()

    def _is_let_in(self, request: Request) -> bool:
        if not self._token:
            return True
        return bears_token(request.headers.get("authorization", ""), self._token) or (
            cookie_is_valid(request.cookies.get(COOKIE_NAME, ""), self._token)
        )

    def _session(self, request: Request) -> Response:
        response = Response(status_code=204, headers={"cache-control": "no-store"})
        if request.method == "DELETE":
            response.delete_cookie(COOKIE_NAME, httponly=True, samesite="strict")
        elif request.method == "POST" and self._token:
            # The token itself, so that a stolen cookie cannot renew itself.
            if not bears_token(request.headers.get("authorization", ""), self._token):
                return _token_needed()
            response.set_cookie(
                COOKIE_NAME,
                new_cookie(self._token),
                max_age=COOKIE_SECONDS,
                httponly=True,
                samesite="strict",
                # The page's origin tells of TLS even where a proxy ends it.
                secure=request.headers.get("origin", request.scope["scheme"]).startswith("https"),
            )
        elif not self._is_let_in(request):
            return _token_needed()
        return response


def _refusal(status: int, cause: str) -> Response:
    return JSONResponse({"detail": cause}, status)


def _token_needed() -> Response:
    response = _refusal(401, "send the API token as `Authorization: Bearer TOKEN`")
    response.headers["www-authenticate"] = "Bearer"
    return response
