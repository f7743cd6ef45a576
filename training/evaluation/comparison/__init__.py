"""Methods side by side on the same folds, as `overtone compare` shows them."""
