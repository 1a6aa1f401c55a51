"""The API token, and the cookie that a browser holds in its place."""

import hmac
import time

from blocktag.errors import BlocktagError
from blocktag_services.access.origins import is_loopback

MIN_TOKEN_LENGTH = 16
COOKIE_SECONDS = 30 * 24 * 3600


class AccessError(BlocktagError):
    """The settings would let strangers in."""


def check_exposure(host: str, token: str | None) -> None:
    """Refuse to listen beyond loopback without a token, or anywhere with a weak one."""
    advice = "set BLOCKTAG_API_TOKEN, for example to the output of `openssl rand -hex 32`"
    if token is None:
        if not is_loopback(host):
            raise AccessError(f"listening on {host or 'every address'} needs a token: {advice}")
    elif len(token) < MIN_TOKEN_LENGTH or not all("!" <= letter <= "~" for letter in token):
        raise AccessError(
            f"the token needs {MIN_TOKEN_LENGTH} or more ASCII characters and no spaces: {advice}"
        )


def bears_token(authorization: str, token: str) -> bool:
    scheme, _, offered = authorization.partition(" ")
    return scheme.lower() == "bearer" and _same(offered.strip(), token)


def new_cookie(token: str) -> str:
    """A signed expiry time: every replica can check it, and a new token ends it."""
    return _signed(str(int(time.time()) + COOKIE_SECONDS), token)


def cookie_is_valid(cookie: str, token: str) -> bool:
    expiry = cookie.partition(".")[0]
    return _same(cookie, _signed(expiry, token)) and int(expiry) > time.time()


def _signed(expiry: str, token: str) -> str:
    return f"{expiry}.{hmac.digest(token.encode(), f'cookie {expiry}'.encode(), 'sha256').hex()}"


def _same(offered: str, expected: str) -> bool:
    return hmac.compare_digest(offered.encode(), expected.encode())
