"""print an item's debates, turn by turn"""

import argparse

import debategraph as dg
from debategraph.cli.flag_types import count
from debategraph.cli.run_options import add_folder
from debategraph.cli.terminal import log, print_json
from debategraph.cli.transcript import print_quoted, print_styled, print_turn, print_verdict
from debategraph.text import plural


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder(parser)
    parser.add_argument("item", metavar="ITEM", help="the item's id, as `export` and the report give it")
    for flag, what in (("--method", "method"), ("--dataset", "data set"), ("--model", "model or team")):
        parser.add_argument(flag, metavar="NAME", help=f"only this {what}")
    parser.add_argument("--repeat", type=count, metavar="N", help="only this repeat, counted from 0")
    parser.add_argument("--json", action="store_true", help="print a JSON line each, as `export` does")
    parser.add_argument("--prompts", action="store_true", help="also print the exact messages of each call")


def main(args: argparse.Namespace) -> None:
    from debategraph.runs.export import entry_row
    from debategraph.runs.lookup import find_debates, row_with_prompts
    from debategraph.runs.stored import open_run

    with open_run(args.folder, store=args.store) as run:
        entries = find_debates(run, args.item, args.dataset, args.method, args.model, args.repeat)
        prompt_of, dataset = run.store.prompt if args.prompts else None, None
        for entry in entries:
            if args.json:
                print_json(row_with_prompts(run, entry) if args.prompts else entry_row(entry))
                continue
            job, item, result = entry
            if job.dataset != dataset:
                _print_question(dataset := job.dataset, item)
            repeat = f", repeat {job.repeat}" if job.repeat else ""
            print_styled(f"\n{job.method} with {job.model}{repeat}\n", "bold underline")
            if result is None:
                print_styled("Pending: it has not been run.", "yellow")
                continue
            for turn in result.verdict["turns"]:
                print_turn(turn, prompt_of)
            print_verdict(entry_row(entry), prompt_of, brief=True)
    if len(entries) > 1 and not args.json:
        log(f"{len(entries)} debates. Choose with --method, --dataset, --model or --repeat.")


def _print_question(dataset: str, item: "dg.Item") -> None:
    print_styled(f"{dataset}, item {item.id}", "bold")
    print_quoted(dg.question_text(item.question))
    if images := item.question.get("images"):
        print_styled(f"    [{plural(len(images), 'image')}: see report --html]", "dim")
    print_styled(f"Gold: {'none' if item.gold is None else item.gold}", "bold")
