"""API keys. Only their hashes are stored, and every request reads its own, so none is stale."""

import hashlib
import hmac
import secrets
from datetime import datetime

from pydantic import BaseModel, Field, SecretStr
from sqlalchemy import Connection, bindparam, func, insert, select, update

from gaitid.access.roles import Role
from gaitid.errors import NotFound
from gaitid.gallery.texts import Id, Text
from gaitid.storage.ledger import Caller, Event, Ledger
from gaitid.storage.schema import api_keys, now


class KeyRequest(BaseModel, extra="forbid"):
    role: Role
    name: Text | None = Field(None, description="What or whom the key is for.")
    gallery: Id | None = Field(None, description="The only gallery that it may use.")
    rate_limit: int | None = Field(
        None, ge=1, le=10**9, strict=True, description="Requests a minute, on each replica."
    )


class Key(KeyRequest, extra="ignore"):
    key_id: str = Field(description="What the audit log calls the key.")
    created_at: datetime | None = None
    revoked_at: datetime | None = None
    generated: bool = Field(False, description="Whether the first start made it.")


class NewKey(Key):
    key: str | None = Field(description="Shown only once: null when a request is repeated.")


FROM_ENVIRONMENT = Key(key_id="environment", role="admin")
BY_HASH = select(api_keys).where(api_keys.c.key_hash == bindparam("hash"))


class Keys:
    def __init__(self, ledger: Ledger, from_environment: SecretStr | None = None) -> None:
        self._ledger = ledger
        self._environment = hash_of(from_environment.get_secret_value()) if from_environment else ""

    def unstored(self, secret: str) -> Key | None:
        """`GAITID_API_KEY`, which needs no database."""
        is_it = hmac.compare_digest(hash_of(secret), self._environment)
        return FROM_ENVIRONMENT if is_it else None

    def stored(self, secret: str) -> Key | None:
        with self._ledger.database.reading() as connection:
            row = connection.execute(BY_HASH, {"hash": hash_of(secret)}).mappings().first()
        if row is None or row["revoked_at"] or (row["generated"] and self._environment):
            return None
        return Key(**row)

    def all(self) -> list[Key]:
        with self._ledger.database.reading() as connection:
            rows = connection.execute(select(api_keys).order_by(api_keys.c.id)).mappings()
            return [Key(**row) for row in rows]

    def create(self, caller: Caller, request: KeyRequest) -> NewKey:
        secret = new_secret()

        def work(connection: Connection) -> Event:
            details = {"key_id": insert_key(connection, request, secret), "role": request.role}
            return Event("create_key", request.gallery, details=details)

        key_id = self._ledger.write(caller, work)["key_id"]
        with self._ledger.database.reading() as connection:
            query = select(api_keys).where(api_keys.c.key_id == key_id)
            row = connection.execute(query).mappings().one()
        return NewKey(**row, key=secret if row["key_hash"] == hash_of(secret) else None)

    def revoke(self, caller: Caller, key_id: str) -> None:
        """The row stays, so that the audit log's entries can still be traced to it."""

        def work(connection: Connection) -> Event:
            found = connection.execute(
                update(api_keys)
                .where(api_keys.c.key_id == key_id)
                .values(revoked_at=func.coalesce(api_keys.c.revoked_at, now()))
                .returning(api_keys.c.gallery)
            ).first()
            if found is None:
                raise NotFound(
                    "key_not_found", "No stored key has this key_id. GAITID_API_KEY is not stored."
                )
            return Event("revoke_key", found.gallery, details={"key_id": key_id})

        self._ledger.write(caller, work)


def insert_key(
    connection: Connection, request: KeyRequest, secret: str, *, generated: bool = False
) -> str:
    key_id = secrets.token_hex(6)
    row = {"key_id": key_id, "key_hash": hash_of(secret), "generated": generated}
    connection.execute(insert(api_keys), request.model_dump() | row)
    return key_id


def new_secret() -> str:
    return f"gaitid_{secrets.token_urlsafe(32)}"


def hash_of(secret: str) -> str:
    # A stored key is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
