"""One rule each for names, numbers, times and encodings, shared with training."""
