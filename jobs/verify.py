"""`citelake verify` for spark-submit, with the same arguments."""

import sys

from citelake.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["verify", *sys.argv[1:]]))
