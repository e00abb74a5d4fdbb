"""Serve a run behind the OpenAI API, as `tooltune serve` does.

python serve/server.py RUN
"""

import sys

from tooltune.cli import main

if __name__ == "__main__":
    main(["serve", *sys.argv[1:]])
