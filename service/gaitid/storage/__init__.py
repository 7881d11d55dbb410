"""The database: its tables, its transactions, and the record of who did what."""
