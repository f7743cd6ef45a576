"""The former name of `name_key`."""

from app.text.names import name_key

fold_text = name_key
