"""Turns a failed request into a short cause.

obstore's own messages quote the whole URL and the server's answer, and either may hold a secret.
So a cause is put together from a status and fixed phrases.
"""

import http
import re

from feedline._core.errors import PipelineError

_STATUS = re.compile(r"status code: (\d{3})")
_CODE = re.compile(r"<Code>(\w{1,60})</Code>")
_METADATA_SERVICE = re.compile("/latest/(api/token|meta-data/)|/computeMetadata/")
_MAY_PASS = 408, 429
_LASTING_PHRASES = {
    "range request not supported": "the server does not answer requests for a range of bytes",
    "redirect without location": "the bucket is in another region: set AWS_REGION",
    "content-length header missing": "the server does not give the file's size",
    "certificate": "the server's certificate is not trusted",
    "invalidpath": "it is not a valid name for an object",
}
_PASSING_PHRASES = {
    "timedout": "the server does not answer",
    "timed out": "the server does not answer",
    "dns error": "the host's name is not known",
    "connectionrefused": "the connection is refused",
    "range": "the server sent another range of bytes than was asked for",
    "kind: connect": "there is no connection to the server",
    "body": "the connection was cut",
    "incompletemessage": "the connection was cut",
    "connectionreset": "the connection was cut",
}


class Fault(Exception):
    """Why a request failed. Its text is safe to print."""

    def __init__(
        self, cause: str, may_pass: bool = False, status: int = 0, wait: float = 0
    ) -> None:
        super().__init__(cause)
        self.may_pass, self.status = may_pass, status
        self.wait = wait  # the seconds for which the server has asked to be left alone

    def about(self, url: str) -> PipelineError:
        return PipelineError(f"cannot read {url}: {self}.")


def _answered(status: int, text: str) -> Fault:
    phrase = next((known.phrase for known in http.HTTPStatus if known == status), "")
    cause = f"the server answered {status} {phrase}".rstrip()
    if code := _CODE.search(text):
        cause += f" ({code[1]})"
    if status in (401, 403):
        cause += "; check the credentials"
    is_slow = code is not None and code[1] == "RequestTimeout"
    return Fault(cause, status >= 500 or status in _MAY_PASS or is_slow, status)


def fault_of(error: BaseException) -> Fault:
    text = str(error)
    if isinstance(error, Fault):
        return Fault(text, error.may_pass, error.status, error.wait)  # a copy keeps no frames alive
    if isinstance(error, PipelineError):
        return Fault(text.rstrip("."))
    if isinstance(error, ImportError):
        return Fault(f"URLs need {error.name}: pip install 'feedline[remote]'")
    if _METADATA_SERVICE.search(text):
        return Fault("there are no credentials, in the environment or in instance metadata", True)
    if status := _STATUS.search(text):
        return _answered(int(status[1]), text)
    if isinstance(error, OSError) and error.strerror:
        return Fault(error.strerror)
    kind = type(error)
    if kind.__module__.startswith("google.auth"):  # its text may quote a token
        return Fault(f"Google's credentials cannot be loaded ({kind.__name__})")
    if isinstance(answer := getattr(error, "response", None), dict):  # boto3's
        code = f"<Code>{answer['Error'].get('Code')}</Code>"
        return _answered(answer["ResponseMetadata"]["HTTPStatusCode"], code)
    if kind.__module__.startswith("botocore"):  # it names the profile, and never its keys
        return Fault(text.rstrip("."))
    # A file's name must not be taken for a phrase.
    words = re.sub(r"\w+://\S+", "", f"{kind.__name__} {text}").lower()
    for phrases, may_pass in ((_LASTING_PHRASES, False), (_PASSING_PHRASES, True)):
        if cause := next((cause for phrase, cause in phrases.items() if phrase in words), None):
            return Fault(cause, may_pass)
    if "credential" in words:
        return Fault("the credentials cannot be loaded", may_pass="transporterror" in words)
    return Fault(f"the request failed with {kind.__name__}", kind.__name__ == "GenericError")
