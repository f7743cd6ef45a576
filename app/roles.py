"""Who is calling, and what each role may do."""

from dataclasses import dataclass
from enum import Enum, StrEnum

from app.errors import ForbiddenError


class Role(StrEnum):
    INSTRUMENT = "instrument"
    VIEWER = "viewer"
    LAB = "lab"
    ADMIN = "admin"


class Permission(Enum):
    """Something that a route does, with the roles that may do it."""

    SEE_MODELS = (Role.INSTRUMENT, Role.VIEWER, Role.LAB, Role.ADMIN)
    MEASURE = (Role.INSTRUMENT, Role.LAB, Role.ADMIN)
    READ = (Role.VIEWER, Role.LAB, Role.ADMIN)
    ENTER_LAB_VALUES = (Role.LAB, Role.ADMIN)
    ADMINISTER = (Role.ADMIN,)


@dataclass(frozen=True)
class Caller:
    """`instrument_id` is set where the key is tied to one instrument."""

    name: str
    role: Role
    instrument_id: str | None = None

    def require(self, permission: Permission) -> None:
        if self.role not in permission.value:
            raise ForbiddenError(
                "A key with the role {role} may not do this.",
                "Use a key with one of these roles: {roles}.",
                code="role_forbidden",
                role=self.role,
                roles=", ".join(permission.value),
            )
