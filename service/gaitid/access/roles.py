"""What a key may do. Each role includes those before it."""

from typing import Literal, get_args

# An enrolment names whom its walk matches, so a key that enrols can identify in any case.
Role = Literal["monitor", "identify", "enroll", "admin"]


def includes(role: Role, needed: Role) -> bool:
    return get_args(Role).index(role) >= get_args(Role).index(needed)
