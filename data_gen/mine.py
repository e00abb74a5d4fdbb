"""Mine hard examples and train on them, as `tooltune mine` does.

python data_gen/mine.py RUN
"""

import sys

from tooltune.cli import main

if __name__ == "__main__":
    main(["mine", *sys.argv[1:]])
