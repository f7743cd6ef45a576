"""Prints constraints.txt: the installed version of everything that Overtone's extras need."""

from importlib.metadata import distribution

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

pins = {}
seen = set()
waiting = [Requirement("overtone[train,bridge,dask,dev]")]
while waiting:
    wanted = waiting.pop()
    found = distribution(wanted.name)
    # Without its local part, a pin of torch admits both the CPU and the CUDA build.
    pins[canonicalize_name(wanted.name)] = found.version.partition("+")[0]
    for extra in {"", *wanted.extras}:
        if (found.name, extra) not in seen:
            seen.add((found.name, extra))
            needs = map(Requirement, found.requires or ())
            waiting += [n for n in needs if not n.marker or n.marker.evaluate({"extra": extra})]

print("# The versions that are tested. `make constraints` writes this file.")
print(*(f"{name}=={pins[name]}" for name in sorted(pins) if name != "overtone"), sep="\n")
