"""Tokens from Entra ID."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import quote

from spark_atlas_bridge.delivery.http import HttpClient
from spark_atlas_bridge.delivery.logins import Bearer, Login
from spark_atlas_bridge.errors import Denied, ServerError, Unavailable
from spark_atlas_bridge.settings import PREFIX, Settings, secret

_SCOPE = "https://purview.azure.net/.default"
_RENEW_EARLY = 300.0
_KEYS = f"{PREFIX}purview.tenantId, clientId and clientSecretFile"


class _Token(NamedTuple):
    text: str
    expires: float  # epoch seconds


class EntraLogin(Bearer):
    """Keeps a token until shortly before it expires."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(self._current, "Check that the login belongs to the account's tenant.")
        source = _ClientSecret if settings.purview_login == "secret" else _AzureIdentity
        self._fetch: Callable[[], _Token] = source(settings).token
        self._kept: _Token | None = None

    def _current(self) -> str:
        if self._kept is None or time.time() > self._kept.expires - _RENEW_EARLY:
            self._kept = self._fetch()
        return self._kept.text

    def renew(self) -> bool:
        self._kept = None
        return True


class _ClientSecret:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        in_the_form = Login()
        in_the_form.advice = f"Check {_KEYS}; the secret may have expired."
        self._http = HttpClient("Entra ID", settings, in_the_form)

    def token(self) -> _Token:
        settings = self._settings
        tenant = quote(settings.purview_tenant_id, safe="")
        form = {
            "grant_type": "client_credentials",
            "scope": _SCOPE,
            "client_id": settings.purview_client_id,
            "client_secret": secret(
                settings.purview_client_secret, settings.purview_client_secret_file
            ).strip(),
        }
        if not (tenant and all(form.values())):
            raise Denied(f"Purview needs {_KEYS}, or {PREFIX}purview.login=azure-identity.")
        url = f"{settings.purview_authority}/{tenant}/oauth2/v2.0/token"
        try:
            reply = self._http.request("POST", url, data=form)
        except ServerError:
            # Not the batch's fault, so it must not be set aside.
            raise Unavailable("Entra ID failed to give a token.") from None
        try:
            json = reply.json()
            if reply.ok:
                return _Token(json["access_token"], time.time() + float(json["expires_in"]))
            # Its description quotes the client id, which may be a secret in the wrong place.
            codes = " ".join(f"AADSTS{int(code)}" for code in json["error_codes"])
        except (ValueError, KeyError, TypeError):
            raise Denied(
                f"{settings.purview_authority} does not answer as Entra ID does "
                f"(HTTP {reply.status_code}). Check {PREFIX}purview.authority and tenantId."
            ) from None
        raise Denied(f"Entra ID refused the login ({codes}). Check {_KEYS}.")


class _AzureIdentity:
    """Certificates, workload and managed identities, and the Azure CLI."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._has_worked = False

    @cached_property
    def _credential(self) -> Any:
        from azure.identity import DefaultAzureCredential

        client = self._settings.purview_client_id
        options = {"managed_identity_client_id": client} if client else {}
        return DefaultAzureCredential(authority=self._settings.purview_authority, **options)

    def token(self) -> _Token:
        try:
            token = self._credential.get_token(_SCOPE)
        except ImportError:
            raise Denied(
                f"{PREFIX}purview.login needs the azure-identity package. Install the `azure` "
                f"extra for the interpreter in {PREFIX}python."
            ) from None
        except Exception as error:
            # It reports an outage as it does a wrong login, in text that may quote either.
            failure = Unavailable if self._has_worked else Denied
            raise failure(
                f"azure-identity got no token ({type(error).__name__}). Check the AZURE_* "
                "variables, the machine's managed identity or `az login`."
            ) from None
        self._has_worked = True
        return _Token(token.token, token.expires_on)
