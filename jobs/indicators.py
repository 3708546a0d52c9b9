"""`citelake indicators` for spark-submit, with the same arguments."""

import sys

from citelake.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["indicators", *sys.argv[1:]]))
