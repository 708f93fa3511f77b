"""Opens obstore's client for a URL, with the credentials that the cloud's own tools would use."""

import base64
import functools
import os
import posixpath
import threading
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

from feedline._core.errors import PipelineError
from feedline._storage.names import Parts
from feedline._storage.remote import settings

_LONGEST_TRANSFER = timedelta(hours=1)
_LEASE = timedelta(minutes=9)  # boto3 renews credentials that have under ten minutes left
_DECIDING_VARIABLES = (  # a change to one of these opens a new client
    "AWS_ENDPOINT_URL",
    "AWS_ACCESS_KEY_ID",
    "AWS_PROFILE",
    "AWS_REGION",
    "AWS_SKIP_SIGNATURE",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_BASE_URL",
    "GOOGLE_SERVICE_ACCOUNT",
    "GOOGLE_SERVICE_ACCOUNT_KEY",
)
_ROLE_VARIABLES = (
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)

_opening = threading.Lock()
_process: int | None = None  # the one that started obstore's threads


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("true", "1", "yes", "on")


def _has_aws_profile() -> bool:
    files = (
        os.environ.get("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
        os.environ.get("AWS_CONFIG_FILE", "~/.aws/config"),
    )
    return "AWS_PROFILE" in os.environ or any(os.path.exists(os.path.expanduser(f)) for f in files)


def _aws_options() -> dict[str, Any]:
    """obstore reads variables, roles and instance metadata. Only boto3 reads profiles."""
    options: dict[str, Any] = {}
    environment = os.environ
    has_keys = "AWS_ACCESS_KEY_ID" in environment or _is_set("AWS_SKIP_SIGNATURE")
    if _has_aws_profile():
        import boto3
        from obstore.auth.boto3 import Boto3CredentialProvider

        session = boto3.Session()
        if region := environment.get("AWS_REGION") or session.region_name:
            options["region"] = region
        endpoint = session._session.get_scoped_config().get("endpoint_url")
        if endpoint and not any(name.startswith("AWS_ENDPOINT") for name in environment):
            options["endpoint"] = endpoint
        if not has_keys and session.get_credentials():
            provider = Boto3CredentialProvider(session, ttl=_LEASE)
            return options | {"credential_provider": provider}
    has_role = any(name in environment for name in _ROLE_VARIABLES)
    if not (has_keys or has_role) and _is_set("AWS_EC2_METADATA_DISABLED"):
        raise PipelineError(
            "there are no AWS credentials. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, or for a public bucket AWS_SKIP_SIGNATURE=true"
        )
    return options


@functools.lru_cache(256)
def _open(root: Parts, retries: int, _variables: tuple[str | None, ...]) -> Any:
    from obstore import store

    silence = timedelta(seconds=settings.timeout())
    client: dict[str, Any] = {
        "allow_http": root.scheme != "https",  # a bucket's endpoint is https unless it is set
        "connect_timeout": silence,
        "read_timeout": silence,
        "timeout": _LONGEST_TRANSFER,
    }
    options = {"client_options": client, "retry_config": {"max_retries": retries}}
    if root.is_web:
        if root.login:
            login = unquote_to_bytes(root.login if ":" in root.login else f"{root.login}:")
            client["default_headers"] = {"Authorization": b"Basic " + base64.b64encode(login)}
        return store.HTTPStore(str(root._replace(login="")), **options)
    if root.login:
        raise PipelineError("a bucket's URL takes no credentials: set them in the environment")
    if root.scheme == "gs":
        return store.GCSStore(root.host, **options)
    if bundle := os.environ.get("AWS_CA_BUNDLE"):
        client["root_certificate"] = Path(bundle).read_bytes()
    return store.S3Store(root.host, **options, **_aws_options())


def locate(parts: Parts, retries: int = 0) -> tuple[Any, str]:
    """Return the store of a URL, which shares its connections with the host's others, and a key."""
    global _process
    _process = _process or os.getpid()
    if _process != os.getpid():  # a request would wait for ever
        raise PipelineError(
            "this process was forked after its parent had read from a URL. Start it with the "
            '"spawn" method, or fork it earlier'
        )
    is_escaped = "%2f" in parts.path.lower() or (parts.query and "%" in parts.path)
    if parts.is_web and is_escaped:
        root, key = parts, ""  # obstore would spell the path another way, which breaks a signature
    else:
        root, key = parts._replace(path=""), unquote(parts.path) if parts.is_web else parts.path
    variables = tuple(map(os.environ.get, _DECIDING_VARIABLES))
    with _opening:
        return _open(root, retries, variables), posixpath.normpath(f"/{key}").lstrip("/")


def forget_stores() -> None:
    """Have later requests look for credentials anew, as the user may have put them right."""
    _open.cache_clear()
