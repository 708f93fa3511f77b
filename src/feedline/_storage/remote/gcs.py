"""Where a Google Cloud Storage bucket is, and with which credentials."""

import json
import os
from pathlib import Path
from typing import Any

from feedline._storage.remote.settings import is_set

_ACCOUNT_VARIABLES = (
    "GOOGLE_SERVICE_ACCOUNT",
    "GOOGLE_SERVICE_ACCOUNT_KEY",
    "GOOGLE_SERVICE_ACCOUNT_PATH",
)
VARIABLES = (*_ACCOUNT_VARIABLES, "GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_BASE_URL")
"""A change to one of these opens a new client."""

_READ_BY_OBSTORE = "service_account", "authorized_user"
_SCOPES = ["https://www.googleapis.com/auth/devstorage.read_only"]


def _default_credentials_file() -> Path:
    if named := os.environ.get("GOOGLE_APPLICATION_CREDENTIALS"):
        return Path(named)
    settings = os.environ.get("APPDATA", "") if os.name == "nt" else os.path.expanduser("~/.config")
    folder = os.environ.get("CLOUDSDK_CONFIG") or Path(settings, "gcloud")
    return Path(folder, "application_default_credentials.json")


def _credentials() -> dict[str, Any]:
    """Federated and impersonated accounts need Google's own library."""
    file = _default_credentials_file()
    is_settled = is_set("GOOGLE_SKIP_SIGNATURE") or any(n in os.environ for n in _ACCOUNT_VARIABLES)
    if is_settled or not file.is_file():
        return {}
    if json.loads(file.read_bytes()).get("type") in _READ_BY_OBSTORE:
        return {"application_credentials": str(file)}
    import google.auth.credentials
    from obstore.auth.google import GoogleCredentialProvider

    found, _ = google.auth.default()  # given scopes, it would also ask a server for the project
    scoped = google.auth.credentials.with_scopes_if_required(found, _SCOPES)
    return {"credential_provider": GoogleCredentialProvider(scoped)}


def open_store(bucket: str, folder: str, options: dict[str, Any]) -> Any:
    """`folder` is empty, or a path that is put before every key exactly as it is."""
    from obstore.store import GCSStore

    if folder:  # it takes the bucket's place in the URL, and is escaped there as a key is
        base = os.environ.get("GOOGLE_BASE_URL", "https://storage.googleapis.com").rstrip("/")
        bucket, options = folder[1:], options | {"base_url": f"{base}/{bucket}"}
    return GCSStore(bucket, **options, **_credentials())
