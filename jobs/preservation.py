"""`citelake preservation` for spark-submit, with the same arguments."""

import sys

from citelake.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["preservation", *sys.argv[1:]]))
