"""Every failure has OpenAI's shape, so that the stock client shows its message."""

from collections.abc import Mapping

from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from ninja.errors import AuthenticationError, HttpError, ValidationError

from annotation.core.errors import UserError
from moderation.cases import Conflict
from moderation.setup import Unavailable

RETRY_SECONDS = 5
HANDLED = (UserError, HttpError, ValidationError, Http404, SuspiciousOperation, MultiPartParserError)


class Refused(UserError):
    def __init__(self, status: int, code: str, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.code, self.headers = status, code, headers


def as_refusal(error: Exception) -> Refused:
    match error:
        case Refused():
            return error
        case Unavailable():
            return Refused(503, error.code, str(error), {"Retry-After": str(RETRY_SECONDS)})
        case Conflict():
            return Refused(409, "conflict", str(error))
        case Http404():
            return Refused(404, "not_found", "The key’s project has no such thing.")
        case AuthenticationError():
            message = "Send a valid API key, as “Authorization: Bearer KEY”. An admin makes one under “Flags and API”."
            return Refused(401, "invalid_api_key", message, {"WWW-Authenticate": "Bearer"})
        case ValidationError():
            faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors[:5]]
            return Refused(422, "invalid_request", "; ".join(faults))
        case HttpError(__cause__=RequestDataTooBig()) | RequestDataTooBig():
            return Refused(413, "too_large", "The request is over the limit of 2.5 MB. Send less at a time.")
    return Refused(400, "invalid_request", str(error))


def respond(request: HttpRequest, error: Exception) -> HttpResponse:
    refusal = as_refusal(error)
    kind = "server_error" if refusal.status >= 500 else "invalid_request_error"
    body = {"error": {"message": str(refusal), "type": kind, "param": None, "code": refusal.code}}
    return JsonResponse(body, status=refusal.status, headers=refusal.headers)
