import sys

from debategraph.cli.main import main

sys.exit(main())
