"""Coverage-guided fuzzing: python -m fuzz.run parser|format|request [-max_total_time=SECONDS] [CORPUS FOLDER]

A fault stops the run and leaves its input in a file. Make each one a test beside the code that it concerns.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["toolwire"]):
    from fuzz.targets import TARGETS


def main():
    target, seeds = TARGETS[sys.argv[1]]
    with tempfile.TemporaryDirectory() as folder:
        for number, seed in enumerate(seeds()):
            Path(folder, str(number)).write_bytes(seed)
        atheris.Setup([sys.argv[0], "-timeout=20", *sys.argv[2:], folder], target)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
