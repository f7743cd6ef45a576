"""The Open Inference Protocol over REST, with its binary tensor extension."""
