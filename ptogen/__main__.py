import sys

from ptogen.cli.main import main

sys.exit(main())
