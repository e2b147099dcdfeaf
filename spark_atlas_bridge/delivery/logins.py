"""Ways to log in. Secrets are read at each request, so that rotated files take effect."""

from __future__ import annotations

import re
from base64 import b64encode
from collections.abc import Callable
from urllib.parse import urlsplit

from requests import PreparedRequest
from requests.auth import AuthBase

from spark_atlas_bridge.delivery import kerberos
from spark_atlas_bridge.errors import LoginLapsed
from spark_atlas_bridge.settings import PREFIX, Settings, secret


class Login(AuthBase):
    """Sends no credentials. Passing it still keeps requests from trying `~/.netrc`."""

    advice = f"Set {PREFIX}user and {PREFIX}passwordFile, a token, or {PREFIX}kerberos=true."

    def __call__(self, request: PreparedRequest) -> PreparedRequest:
        if header := self.authorization(str(request.url)):
            request.headers["Authorization"] = header
        return request

    def authorization(self, url: str) -> str:
        return ""

    def renew(self) -> bool:
        """Is called after a 401, and returns whether a second try could succeed."""
        return False


class Password(Login):
    """Sends the password with the first request, since Atlas's 401 has no Basic challenge."""

    advice = f"Check {PREFIX}user and its password."

    def __init__(self, user: str, password: Callable[[], str]) -> None:
        self._user = user
        self._password = password

    def authorization(self, url: str) -> str:
        if not (password := self._password()):
            raise LoginLapsed(f"{PREFIX}user has no password. Set {PREFIX}passwordFile.")
        return f"Basic {b64encode(f'{self._user}:{password}'.encode()).decode()}"


class Bearer(Login):
    def __init__(self, token: Callable[[], str], advice: str) -> None:
        self._token = token
        self.advice = advice

    def authorization(self, url: str) -> str:
        token = self._token().strip()
        if not re.fullmatch("[!-~]+", token):
            raise LoginLapsed(f"The token is missing, or is not one word of ASCII. {self.advice}")
        return f"Bearer {token}"


class Kerberos(Login):
    """SPNEGO for HTTP/host."""

    advice = "Check that the ticket's principal is known to the server, and the clocks."

    def __init__(self) -> None:
        self._tokens = kerberos.Tokens()

    def authorization(self, url: str) -> str:
        return f"Negotiate {self._tokens.make(str(urlsplit(url).hostname))}"


def atlas_login(settings: Settings) -> Login:
    """A password or token wins over Kerberos, which the site's file may switch on for everyone."""
    if settings.token or settings.token_file:
        return Bearer(
            lambda: secret(settings.token, settings.token_file), f"Renew {PREFIX}tokenFile."
        )
    if settings.user:
        return Password(settings.user, lambda: secret(settings.password, settings.password_file))
    return Kerberos() if settings.kerberos else Login()
