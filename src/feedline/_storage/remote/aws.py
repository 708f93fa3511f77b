"""Where an S3 bucket is, and with which credentials. Only boto3 knows all the ways to say that."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote

from feedline._core.errors import PipelineError
from feedline._storage.remote.settings import is_set

VARIABLES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_CONFIG_FILE",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AWS_PROFILE",
    "AWS_REGION",
    "AWS_SKIP_SIGNATURE",
)
"""A change to one of these opens a new client."""

_LEASE = timedelta(minutes=9)  # boto3 renews credentials that have under ten minutes left
_ROLE_VARIABLES = (
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)


def _has_profile() -> bool:
    files = (
        os.environ.get("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
        os.environ.get("AWS_CONFIG_FILE", "~/.aws/config"),
    )
    return "AWS_PROFILE" in os.environ or any(os.path.exists(os.path.expanduser(f)) for f in files)


def _session() -> Any:
    import boto3

    return boto3.Session(region_name=os.environ.get("AWS_REGION") or None)


def _client(session: Any, is_signed: bool) -> Any:
    import botocore.config

    config = botocore.config.Config(signature_version=None if is_signed else botocore.UNSIGNED)
    return session.client("s3", config=config, endpoint_url=os.environ.get("AWS_ENDPOINT") or None)


def _credentials(session: Any) -> dict[str, Any]:
    """obstore reads variables, roles and instance metadata itself, but not profiles."""
    from obstore.auth.boto3 import Boto3CredentialProvider

    if "AWS_ACCESS_KEY_ID" in os.environ or is_set("AWS_SKIP_SIGNATURE"):
        return {}
    if _has_profile() and session.get_credentials():
        return {"credential_provider": Boto3CredentialProvider(session, ttl=_LEASE)}
    if is_set("AWS_EC2_METADATA_DISABLED") and not any(n in os.environ for n in _ROLE_VARIABLES):
        raise PipelineError(
            "there are no AWS credentials. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, or for a public bucket AWS_SKIP_SIGNATURE=true"
        )
    return {}


def open_store(bucket: str, folder: str, options: dict[str, Any]) -> Any:
    """`folder` is empty, or a path that is put before every key exactly as it is."""
    from obstore.store import S3Store

    session = _session()
    resolved = _client(session, is_signed=False).meta
    endpoint, style = resolved.endpoint_url.rstrip("/"), resolved.config.s3 or {}
    if style.get("addressing_style") == "virtual":
        endpoint = endpoint.replace("://", f"://{bucket}.", 1)
    elif not is_set("AWS_VIRTUAL_HOSTED_STYLE_REQUEST"):
        endpoint += f"/{bucket}"
    if bundle := os.environ.get("AWS_CA_BUNDLE"):
        options["client_options"]["root_certificate"] = Path(bundle).read_bytes()
    endpoint += quote(folder)
    return S3Store(
        bucket,
        aws_endpoint_url_s3=endpoint,  # of its two settings, the one that wins
        virtual_hosted_style_request=True,  # which has obstore add nothing to the endpoint
        region=session.region_name or "us-east-1",
        **options,
        **_credentials(session),
    )


def listed(bucket: str, prefix: str) -> tuple[list[str], list[str]]:
    """Return the common prefixes and the keys under a prefix, even those that obstore refuses."""
    client = _client(_session(), is_signed=not is_set("AWS_SKIP_SIGNATURE"))
    lister = client.get_paginator("list_objects_v2")
    found = lister.paginate(Bucket=bucket, Prefix=prefix, Delimiter="/").build_full_result()
    folders = [entry["Prefix"] for entry in found.get("CommonPrefixes", ())]
    return folders, [entry["Key"] for entry in found.get("Contents", ())]
