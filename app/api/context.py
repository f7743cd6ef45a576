"""What the gateway knows about a request, for the routes behind it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from starlette.requests import Request
from starlette.types import Scope

from app.api.access import FirstAccess, identify
from app.errors import UnauthenticatedError
from app.prediction.service import Service
from app.roles import Caller
from app.spectra.spectrum import Spectrum

SCOPE_KEY = "overtone"


@dataclass(slots=True)
class Context:
    """`revision` is that of the keys and settings under which the caller was identified."""

    service: Service
    headers: Mapping[bytes, bytes]
    first_access: FirstAccess | None
    identified: Caller | None = None
    revision: int = -1
    spectra: Sequence[Spectrum] = ()  # Once they are read, so that a refusal can name them.

    @property
    def caller(self) -> Caller:
        if self.identified is None:
            raise UnauthenticatedError("This service needs a key.", code="key_needed")
        return self.identified

    def identify(self, scope: Scope) -> Caller:
        """Check the caller against the keys now in force. Call it again after a long upload."""
        rules = self.service.rules
        self.identified, self.revision = None, rules.revision
        self.identified = identify(scope, self.headers, rules, self.first_access)
        return self.identified


def context_of(request: Request) -> Context:
    context: Context = request.scope[SCOPE_KEY]
    return context
