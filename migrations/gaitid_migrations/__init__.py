"""Alembic revisions of the gallery database."""
