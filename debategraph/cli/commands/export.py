"""`debategraph export`"""

import argparse
from typing import TYPE_CHECKING

from debategraph.cli import run_options
from debategraph.cli.main import DONE
from debategraph.cli.terminal import print_json

if TYPE_CHECKING:
    from debategraph.cli.main import Commands


def register(commands: "Commands") -> None:
    parser = commands.add_parser("export", help="print a run's debates, a JSON line each")
    run_options.add_folder(parser)
    parser.set_defaults(command=_export)


def _export(args: argparse.Namespace) -> int:
    from debategraph.evaluation.runs.export import export

    for row in export(args.folder, store=args.store):
        print_json(row)
    return DONE
