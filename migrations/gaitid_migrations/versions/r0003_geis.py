"""Templates that are a gait energy image, which not every model can use."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column(
        "templates", sa.Column("is_gei", sa.Boolean, nullable=False, server_default=sa.false())
    )
