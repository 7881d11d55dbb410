"""The routes for keys and the audit log."""

from fastapi import APIRouter

from gaitid.access.keys import Key, KeyRequest, NewKey
from gaitid.api.calls import Called
from gaitid.api.fields import AuditQuery
from gaitid.api.models import KeyList
from gaitid.api.openapi import rules
from gaitid.gallery.texts import Id
from gaitid.storage.audit import AuditFilter, AuditPage, read_audit

router = APIRouter(tags=["access"])


@router.get("/me", **rules("monitor"))
async def describe_own_key(call: Called) -> Key:
    """The role and gallery of the key that asks."""
    return call.key


@router.get("/keys", **rules("admin", whole_service=True))
async def list_keys(call: Called) -> KeyList:
    """The stored keys, revoked ones too."""
    return KeyList(keys=await call.service.queries.run(call.service.keys.all))


@router.post(
    "/keys", status_code=201, **rules("admin", json=KeyRequest, writes=True, whole_service=True)
)
async def create_key(call: Called) -> NewKey:
    """Only its hash is stored, so this answer is the only copy."""
    request = await call.json(KeyRequest)
    return await call.run(call.service.keys.create, request)


@router.delete("/keys/{key_id}", status_code=204, **rules("admin", writes=True, whole_service=True))
async def revoke_key(call: Called, key_id: Id) -> None:
    """Every replica refuses the key from its next request on."""
    await call.run(call.service.keys.revoke, key_id)


@router.get("/audit", **rules("admin", query=AuditQuery))
async def list_audit_entries(call: Called) -> AuditPage:
    """Who did what. A key that is tied to a gallery sees that gallery's entries."""
    query = call.query(AuditQuery)
    given = query.model_dump(exclude={"cursor", "limit"})
    wanted = AuditFilter(**given)._replace(gallery=query.gallery or call.key.gallery)
    return await call.service.queries.run(
        read_audit, call.service.ledger, call.caller, wanted, query.cursor, query.limit
    )
