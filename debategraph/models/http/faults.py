"""Tells from a server's answer what went wrong, and so what can be done about it."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any

from debategraph.errors import causes_of
from debategraph.models.http import meaning
from debategraph.models.http.response_format import names_the_format


class Kind(Enum):
    """The first five tell of the endpoint, from the mildest to the worst."""

    THROTTLED = auto()
    """Too much was asked. All requests to this endpoint wait."""
    FAILED = auto()
    """A time-out, a dropped connection or a server's error, which may be this request's doing."""
    DOWN = auto()
    """Something answers for the server, which is not ready."""
    UNREACHABLE = auto()
    FATAL = auto()
    """No request to this endpoint can work."""
    OVERFLOW = auto()
    REFUSED = auto()
    """This request is no good as it stands."""
    FILTERED = auto()
    """The server objects to what this request says."""
    OVERSIZE = auto()
    """The reply is larger than any that a model writes."""
    CUT_OFF = auto()
    """The reply used up its cap, which the server reports as an error."""


class Fault(Exception):
    """One attempt failed. It never leaves the models package."""

    def __init__(
        self, kind: Kind, text: str, *, fix: str = "", wait: float | None = None, param: str = "", billed: bool = False
    ) -> None:
        """`billed` says that the model may have worked on the request, so that it may have to be paid for."""
        super().__init__(text)
        self.kind, self.text, self.fix, self.wait, self.param, self.billed = kind, text, fix, wait, param, billed


_RETRY_AFTER = re.compile(r"(?:retryDelay\W+|(?:try again|retry) (?:in|after) )((?:[\d.]+ ?[a-z]+)+)", re.IGNORECASE)
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?(ms|mil|h|m|s)", re.IGNORECASE)
_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "m": 60, "h": 3600}
_MAX_TEXT = 4000
_GAVE_UP_WAITING = (408, 499, 504, 524)
_STATUS_IN_TEXT = re.compile(r"(?:\b(?:code|status|HTTP|error)\W{1,4}|: )([45]\d\d)\b", re.IGNORECASE)

KEY_FIX = "Check the key in OPENAI_API_KEY, the provider's own variable or the models file."
MODEL_FIX = "Check the model's name, and that the URL ends as the server expects, usually in /v1."

# By the name of the class, so that no provider's package has to be imported. The first match counts.
_EXCEPTIONS = {
    "ModelAuthenticationError": (Kind.FATAL, KEY_FIX),
    "ModelPermissionDeniedError": (Kind.FATAL, KEY_FIX),
    "ModelNotFoundError": (Kind.FATAL, MODEL_FIX),
    "ConnectTimeout": (Kind.UNREACHABLE, ""),
    "APITimeoutError": (Kind.FAILED, ""),
    "ModelTimeoutError": (Kind.FAILED, ""),
    "APIConnectionError": (Kind.UNREACHABLE, ""),
    "ModelConnectionError": (Kind.UNREACHABLE, ""),
    "ConnectError": (Kind.UNREACHABLE, ""),
    "TransportError": (Kind.FAILED, ""),
}


def classify(status: int, headers: Mapping[str, str], body: Any) -> Fault:
    """`body` is decoded JSON or text. An error inside a 200 is judged by the code that it carries."""
    error = _error_object(body)
    said = _error_text(error)
    text = f"HTTP {status}: {said}" if said else f"HTTP {status}"
    begun, status = status < 400, _inner_status(error) if status < 400 else status
    everything = f"{said} {error.get('type')} {error.get('details')}"[: 2 * _MAX_TEXT]
    wait = _retry_after_header(headers)
    wait = _retry_after_in_body(everything) if wait is None else wait
    kind, fix = _kind_and_fix(status, meaning.plain(everything), wait)
    billed = kind in (Kind.FAILED, Kind.DOWN) and (begun or status in _GAVE_UP_WAITING)
    return Fault(kind, text, fix=fix, wait=wait, param=str(error.get("param") or "")[:100], billed=billed)


def classify_exception(error: Exception) -> Fault:
    """What a LangChain model raised. One that is not known to clear is not tried again."""
    causes = causes_of(error)  # integrations wrap the error of their provider's client, which has the status
    families = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
    text = f"{type(error).__name__}: {_error_text({'message': str(error)})}"
    if "ContextOverflowError" in families:
        return Fault(Kind.OVERFLOW, text)
    for cause in causes:
        if status := _status_of(cause):
            headers = getattr(getattr(cause, "response", None), "headers", None) or {}
            return classify(status, headers, getattr(cause, "body", None) or str(cause))
    if isinstance(error, ValueError) and error.args and isinstance(error.args[0], dict) and "message" in error.args[0]:
        return classify(200, {}, error.args[0])  # ChatOpenAI's way with an error inside a 200
    stated = _STATUS_IN_TEXT.search(text)
    wait = _retry_after_in_body(text)
    kind, fix = _kind_and_fix(int(stated[1]) if stated else 400, meaning.plain(text), wait)
    if "ModelRateLimitError" in families:
        kind, fix = _kind_and_fix(429, meaning.plain(text), wait)
    if kind is not Kind.REFUSED:
        return Fault(kind, text, fix=fix, wait=wait)
    if families & {"ReadError", "WriteError", "RemoteProtocolError"}:
        return Fault(Kind.FAILED, text, billed=True)
    for family, (kind, fix) in _EXCEPTIONS.items():
        if family in families:
            return Fault(kind, text, fix=fix, billed=kind is Kind.FAILED)
    return Fault(Kind.FAILED if getattr(error, "is_retryable", False) else Kind.REFUSED, text)


def _status_of(error: BaseException) -> int | None:
    response = getattr(error, "response", None)
    places = [getattr(error, name, None) for name in ("status_code", "code")] + [getattr(response, "status_code", None)]
    if isinstance(response, dict):  # botocore's
        places.append(response.get("ResponseMetadata", {}).get("HTTPStatusCode"))
    return next((int(status) for status in places if isinstance(status, int) and 400 <= status < 600), None)


def _kind_and_fix(status: int, words: str, wait: float | None) -> tuple[Kind, str]:
    if status == 402 and wait is not None:
        return Kind.THROTTLED, ""
    if status == 413 or (status == 429 and "request too large" in words):
        return Kind.OVERFLOW, ""
    if status < 500 and meaning.is_daily_limit(words):
        return Kind.FATAL, "The account's limit for the day is used up."
    if status not in (401, 402, 429) and meaning.is_overflow(words):
        return Kind.OVERFLOW, ""
    if status in (400, 404, 422, 500, 501) and names_the_format(words):
        return Kind.REFUSED, ""
    lasting = status < 500 and wait is None
    if status == 402 or meaning.is_out_of_credit(words) or (lasting and meaning.is_allowance_used(words)):
        return Kind.FATAL, "Add credit to the account, or raise its spending limit."
    if status == 401 or meaning.is_bad_key(words):
        return Kind.FATAL, KEY_FIX
    if status == 400 and meaning.is_cap_reached(words):
        return Kind.CUT_OFF, ""
    if status != 429 and meaning.is_filtered(words):
        return Kind.FILTERED, ""
    if meaning.is_template_rule(words) or (status == 403 and "logprobs" in words):
        return Kind.REFUSED, ""
    if status in (403, 407):
        return Kind.FATAL, KEY_FIX if status == 403 else "Check the proxy's login."
    if status in (404, 405, 410, 501) or meaning.is_unknown_model(words):
        return Kind.FATAL, MODEL_FIX
    if status in (429, 529) or (status >= 500 and (wait is not None or meaning.is_busy(words))):
        return Kind.THROTTLED, ""
    if status in (502, 503):
        return Kind.DOWN, ""
    return Kind.FAILED if status >= 500 or status in (408, 409, 425, 499) else Kind.REFUSED, ""


def _error_object(body: Any) -> dict[str, Any]:
    if isinstance(body, list) and body:
        body = body[0]
    if not isinstance(body, dict):
        return {"message": body}
    inner = body.get("error")
    if isinstance(inner, dict):
        return inner
    return {**body, "message": body.get("message") or inner or body.get("detail")}


def _error_text(error: dict[str, Any]) -> str:
    metadata, code = error.get("metadata"), error.get("code")
    parts = [
        error.get("message"),
        metadata.get("raw") if isinstance(metadata, dict) else None,
        f"({code})" if isinstance(code, str) and code else None,
        *(f"{name}={error[name]}" for name in ("n_prompt_tokens", "n_ctx") if name in error),
    ]
    # A server's words end up on a terminal, so control characters go.
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", " ".join(str(part)[:_MAX_TEXT] for part in parts if part)).strip()


def _inner_status(error: dict[str, Any]) -> int:
    for code in (str(error.get("code")), str(error.get("status"))):
        if re.fullmatch("[45][0-9][0-9]", code):
            return int(code)
    return 400 if error.get("type") == "invalid_request_error" else 500


def _retry_after_header(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d*)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    try:
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def _retry_after_in_body(said: str) -> float | None:
    stated = _RETRY_AFTER.search(said)
    parts = _DURATION.findall(stated[1]) if stated else []
    return sum(float(number) * _SECONDS[unit.lower()] for number, unit in parts) if parts else None
