"""Fuzzes the file readers with atheris. It is not part of the test run; see docs/files.md.

    python -m tests.fuzz.fuzz_readers CORPUS_FOLDER -max_total_time=60

Any outcome but sound spectra or a refusal is a find: make it a case in test_fuzz_finds.py.
"""

import sys
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["app"]):
    import app.spectra.readers  # noqa: F401

from tests.fuzz.outcomes import check_outcome
from tests.spectra.readers.writers import SEEDS


def fuzz_one(content):
    # Workbooks are unpacked by a library in another process, where no coverage can be seen.
    if not content.startswith(b"\xd0\xcf") and b"mimetype" not in content:
        check_outcome(content)


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(parents=True, exist_ok=True)
    for name, seed in SEEDS.items():
        (corpus / name).write_bytes(seed)
    warnings.simplefilter("error")
    options = ["-max_len=2048", "-timeout=5", "-rss_limit_mb=1000", f"-artifact_prefix={corpus}-"]
    atheris.Setup([sys.argv[0], *options, *sys.argv[1:]], fuzz_one)
    atheris.Fuzz()
