"""Evaluate a run's base and tuned models, as `tooltune eval` does.

python eval/evaluate.py RUN --cases FILE --out DIR
"""

import sys

from tooltune.cli import main

if __name__ == "__main__":
    main(["eval", *sys.argv[1:]])
