"""Model folders: their manifest, the store that holds them, and running them."""
