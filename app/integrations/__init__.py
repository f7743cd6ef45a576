"""Ways in and out for other systems: exports, webhooks and watched folders."""
