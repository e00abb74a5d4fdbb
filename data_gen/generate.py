"""Generate training data, as `tooltune generate` does.

python data_gen/generate.py --tools FILE --out RUN
"""

import sys

from tooltune.cli import main

if __name__ == "__main__":
    main(["generate", *sys.argv[1:]])
