import sys

from inoculum.cli import main

sys.exit(main())
