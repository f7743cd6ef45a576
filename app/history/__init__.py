"""Everything that is kept: tables, writes and queries. The only SQL is here."""
