"""Ways in and out for other systems: exports, webhooks, watched folders, backups."""
