"""Writes the references for the commands and the public API from the code: python -m tests.references"""

import argparse
import ast
import inspect
import re
from collections import Counter
from importlib import import_module
from pathlib import Path

import debategraph
from debategraph.cli.main import build_parser
from debategraph.models.backend import Backend

ROOT = Path(__file__).resolve().parents[1]
GENERATED = "<!-- Written by `python -m tests.references`. Edit the code, and run that again. -->"
SUBJECTS = {
    "Holding a debate": ("integrations", "debates"),
    "Runs": ("runs", "m3mad"),
    "Studies and tuning": ("studies",),
    "Reports": ("reports",),
    "Data and grading": ("data", "evaluation"),
    "Writing a method": ("graphs", "nodes", "state", "answers"),
    "Models": ("models",),
    "Storage and errors": ("checkpoints", "errors"),
}
INTERNAL = {"ahold", "with_evidence", "backends", "needs_sampling", "identity", "model_config"}
INTERNAL |= {"posed", "completed", "Turn.of", "Verdict.of", "excess", "merit", "best", "contenders"}
"""Members that other parts of the package call, and users do not."""


def capitalised(text):
    return text[:1].upper() + text[1:]


def prose(text):
    """One line that Markdown shows as it was written. Code spans are kept."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.split()))
    return "".join(part if index % 2 else re.sub(r"([<*])", r"\\\1", part) for index, part in enumerate(parts))


def flag_rows(group):
    for action in group._group_actions:
        if isinstance(action, argparse._HelpAction | argparse._SubParsersAction) or action.help == argparse.SUPPRESS:
            continue
        formatter = argparse.HelpFormatter("debategraph")
        words = action.metavar or action.dest
        if action.option_strings:
            value = formatter._format_args(action, action.dest.upper()) if action.nargs != 0 else ""
            words = f"{', '.join(action.option_strings)} {value}".strip()
        meaning = prose(formatter._expand_help(action)) if action.help else ""
        cells = (
            f"`{words}`",
            capitalised(meaning) + " (required)" * action.required * bool(action.option_strings),
        )
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def flag_table(rows):
    return "\n".join(["| Argument | Meaning |", "| --- | --- |", *rows]) if rows else ""


def subcommands(parser, before=""):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            summaries = {choice.dest: choice.help for choice in action._choices_actions}
            for name, command in action.choices.items():
                yield before + name, command.description or f"{capitalised(summaries[name])}.", command
                yield from subcommands(command, f"{name} ")


def commands_page():
    """A group of flags that several commands take is listed once, at the end."""
    parser = build_parser()
    commands = list(subcommands(parser))
    groups = {name: [(g.title, tuple(flag_rows(g))) for g in command._action_groups] for name, _, command in commands}
    uses = Counter(
        group for own in groups.values() for group in own if group[0] not in ("options", "positional arguments")
    )
    shared = {}
    for (title, rows), count in uses.most_common():
        if count > 1:
            shared.setdefault(title, rows)
    blocks = ["# Commands", GENERATED, "`debategraph COMMAND --help` prints the same. `--version` prints the version."]
    blocks.append(parser.epilog)
    for name, description, _ in commands:
        own = [row for title, rows in groups[name] if shared.get(title) != rows for row in rows]
        titles = [title for title, rows in groups[name] if shared.get(title) == rows]
        links = ", ".join(f"[{title}](#flags-{title.replace(' ', '-').replace(chr(39), '')})" for title in titles)
        blocks += [f"## {name}", prose(description), flag_table(own), links and f"It also takes these flags: {links}."]
    for title, rows in shared.items():
        blocks += [f"## Flags: {title}", flag_table(rows)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def definition(module, name):
    """The statement that defines a name, and its documentation. The source gives annotations as they were written."""
    body = ast.parse(Path(import_module(module).__file__).read_text(encoding="utf-8")).body
    for node in body:
        if isinstance(node, ast.ImportFrom) and name in (alias.asname or alias.name for alias in node.names):
            return definition(node.module, name)
    return next(found for found in members(body) if found[0] == name)


def members(body):
    for node, after in zip(body, [*body[1:], None], strict=True):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            if "overload" not in map(ast.unparse, node.decorator_list):
                yield node.name, node, ast.get_docstring(node) or ""
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            name = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
            documented = isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant)
            yield name, node, inspect.cleandoc(after.value.value) if documented else ""


def heading(name, node):
    if isinstance(node, ast.ClassDef):
        return name
    if isinstance(node, ast.AnnAssign):
        return re.sub(r" = [fF]ield\(.*", "", ast.unparse(node))
    if isinstance(node, ast.Assign):
        return name
    returns = node.returns and ast.unparse(node.returns)
    if {"property", "cached_property"} & set(map(ast.unparse, node.decorator_list)):
        return f"{name}: {returns}"
    arguments = re.sub(r"^(self|cls)(, )?", "", ast.unparse(node.args))
    return f"{'async ' * isinstance(node, ast.AsyncFunctionDef)}{name}({arguments}) -> {returns}"


def described(name, node, doc):
    if isinstance(node, ast.Assign) and (twin := re.fullmatch(r"blocking\w*\((\w+)\)", ast.unparse(node.value))):
        doc = f"The sync form of `{twin[1]}`."
    return f"`{heading(name, node)}`" + (doc and f"<br>{prose(doc)}")


def entry(module, name):
    _, node, doc = definition(module, name)
    if isinstance(node, ast.Assign) and (twin := re.fullmatch(r"blocking\w*\((\w+)\)", ast.unparse(node.value))):
        _, original, doc = definition(module, twin[1])
        text = heading(name, original).removeprefix("async ")
        return f"### {name}\n\n`{text}`" + (doc and f"<br>{prose(doc)}")
    if not isinstance(node, ast.ClassDef):
        return f"### {name}\n\n{described(name, node, doc)}"
    ours = [base for base in getattr(debategraph, name).__mro__ if base.__module__.startswith("debategraph.")]
    ours = ours[:1] if Backend in ours else ours
    listed = {}
    for base in ours:
        for member, statement, about in members(definition(base.__module__, base.__name__)[1].body):
            if member == "__init__" or not (member.startswith("_") or INTERNAL & {member, f"{name}.{member}"}):
                listed.setdefault(member, f"- {described(name if member == '__init__' else member, statement, about)}")
    return "\n\n".join(filter(None, [f"### {name}", prose(doc), "\n".join(listed.values())]))


def api_page():
    stub = ast.parse((ROOT / "debategraph" / "__init__.pyi").read_text(encoding="utf-8"))
    exported = [(node.module, alias.name) for node in stub.body for alias in node.names]
    by_subject = {subject: [] for subject in SUBJECTS}
    for module, name in exported:
        subject = next(subject for subject, rooms in SUBJECTS.items() if module.split(".")[0] in rooms)
        by_subject[subject].append(entry(f"debategraph.{module}", name))
    blocks = ["# The Python API", GENERATED, "Each of these names is imported from `debategraph`."]
    blocks[-1] += (
        " The keywords that `Debate`, `ask` and `run` share are listed in [embedding a debate](embedding.md#arguments)."
    )
    for subject, entries in by_subject.items():
        blocks += [f"## {subject}", *entries]
    return "\n\n".join(blocks) + "\n"


PAGES = {ROOT / "docs" / "commands.md": commands_page, ROOT / "docs" / "api.md": api_page}

if __name__ == "__main__":
    for path, write in PAGES.items():
        path.write_text(write(), encoding="utf-8")
