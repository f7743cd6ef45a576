"""The papers' neural networks, and the training that they share."""
