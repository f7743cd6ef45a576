"""The quality loop's operations, which the API and the CLI share.

They join the arithmetic of `app.quality` to the model store and to history.
"""
