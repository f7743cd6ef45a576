"""The one way that a spectrum travels: align, infer, judge, record, reply."""
