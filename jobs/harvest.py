"""`citelake harvest` for spark-submit, with the same arguments."""

import sys

from citelake.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["harvest", *sys.argv[1:]]))
