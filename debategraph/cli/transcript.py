"""Prints a debate's turns and verdict, for `ask`, `fork` and `show`."""

import json
from collections.abc import Callable, Iterable, Mapping
from textwrap import indent
from typing import Any

from debategraph.text import plural, printable

PromptOf = Callable[[str], list[dict[str, Any]] | None]
"""Gives the messages of the call with this key, or None where they were not recorded."""

_OUTCOME_STYLES = {"right": "bold green", "wrong": "bold red", "no_answer": "bold red"}


def print_styled(text: str, style: str = "") -> None:
    """The text is never read as markup."""
    from rich.console import Console

    console = Console()
    # Rich would turn a closed pipe into exit code 1, so it only renders.
    with console.capture() as rendered:
        console.out(printable(text), style=style, highlight=False)
    print(rendered.get(), end="", flush=True)


def print_quoted(text: str) -> None:
    print_styled(indent(text.strip() or "(empty)", "    "))


def print_turn(turn: Mapping[str, Any], prompt_of: PromptOf | None = None) -> None:
    """Takes a turn of a row, a stream or the store. Only the last has the calls that `prompt_of` needs."""
    facts = [] if turn["role"] in ("debater", turn["speaker"]) else [turn["role"]]
    if turn["answer"] is not None:
        facts.append(f"answer {turn['answer']}")
    if turn.get("confidence") is not None:
        facts.append(f"confidence {turn['confidence']:.2f}")
    facts += turn.get("flags", ())
    place = f"Stage {turn['stage']}, round" if turn.get("stage") else "Round"
    heading = f"--- {place} {turn['round']}, {turn['speaker']}" + (f" ({', '.join(facts)})" if facts else "")
    print_styled(heading, "bold cyan")
    if read := turn.get("read"):
        print_styled("    Read: " + ", ".join(f"{one['speaker']} (round {one['round']})" for one in read), "dim")
    if prompt_of:
        _print_calls((call["key"] for call in turn["calls"]), prompt_of)
    for tool in turn.get("tools", ()):
        arguments = json.dumps(tool.get("args"), ensure_ascii=False)
        print_styled(indent(f"Tool {tool.get('name')}({arguments}) gave: {tool.get('result')}", "    "), "dim")
    print_quoted(turn["text"])
    print()


def print_verdict(
    row: Mapping[str, Any], prompt_of: PromptOf | None = None, *, dollars: float | None = None, brief: bool = False
) -> None:
    """Takes a row as `export` gives it. `brief` leaves out a response that one of the turns has shown."""
    if row["status"] == "failed":
        print_styled("=== Failed", "bold red")
        print_quoted(row["error"])
    else:
        stage = f"stage {row['stage']}; " if row["stage"] else ""
        print_styled(
            f"=== Verdict ({stage}by {row['by']}; stopped: {', '.join([row['stopped'], *row['flags']])})", "bold"
        )
        if not (row["abstained"] or (brief and row["response"] in (turn["text"] for turn in row["turns"]))):
            print_quoted(row["response"])
        missing = "none, as the method abstained" if row["abstained"] else "none"
        print_styled(f"Answer: {missing if row['answer'] is None else row['answer']}", "bold")
        if row["agreement"] is not None:
            others = ", ".join(f"{speaker}: {answer or 'no answer'}" for speaker, answer in row["dissent"].items())
            print_styled(f"Agreement: {row['agreement']:.0%}" + (f" ({others})" if others else ""))
        for cited in row.get("citations", ()):
            words = "" if cited["quote"] is None else f' "{cited["quote"]}"'
            found = (cited["problem"] or "verified").replace("_", " ")
            print_styled(f"Cited by {cited['speaker']}:{words} [{cited['source']}] ({found})")
    if grade := row["grade"]:
        if prompt_of:
            _print_calls(grade.get("calls", ()), prompt_of)
        style = _OUTCOME_STYLES.get(grade["outcome"], "bold yellow")
        print_styled(f"Grade: {grade['outcome'].replace('_', ' ')} ({grade['by']}: {grade['reason']})", style)
    sent, received = ("unknown" if n is None else f"{n:,}" for n in (row["input_tokens"], row["output_tokens"]))
    spent = f"{plural(row['calls'], 'call')}, {sent} input and {received} output tokens"
    print_styled(f"Cost: {spent}, {row['seconds']:.1f} s" + (f", ${dollars:.4f}" if dollars else ""), "dim")


def _print_calls(keys: Iterable[str], prompt_of: PromptOf) -> None:
    """Messages are not indented or trimmed, so that they can be copied."""
    for key in keys:
        messages = prompt_of(key)
        print_styled(f"[call {key}]" + ("" if messages else " Its messages were not recorded."), "bold magenta")
        for message in messages or ():
            rest = {name: value for name, value in message.items() if name not in ("role", "content")}
            fields = f" {json.dumps(rest, ensure_ascii=False)}" if rest else ""
            print_styled(f"[{message['role']}]{fields}", "magenta")
            print_styled(message["content"], "dim")
        print_styled("[end of call]", "bold magenta")
