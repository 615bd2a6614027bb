import sys

from debategraph.cli.main import program

sys.exit(program())
