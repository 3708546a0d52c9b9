import sys

from citelake.cli.main import main

sys.exit(main())
