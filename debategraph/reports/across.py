"""Views across cells: method by data set, cost frontiers, rounds and agents curves, and mixed teams."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from statistics import fmean
from typing import Literal, get_args

import orjson

from debategraph.evaluation.stats import mean_interval
from debategraph.reports.measures import one_family, paired_test
from debategraph.reports.schema import (
    Average,
    Axis,
    Cell,
    CostPoint,
    Curve,
    CurvePoint,
    Frontier,
    Gap,
    Grid,
    GridRow,
    TeamComparison,
)
from debategraph.reports.tally import Tally
from debategraph.text import plural

SECTIONS: dict[Literal["rounds", "agents"], str] = {"rounds": "interaction", "agents": "participants"}


def grid(cells: Sequence[Cell], tallies: Sequence[Tally]) -> Grid:
    """Votes of equal cost have as many samples as each data set needs, so they share a row by what they match."""
    datasets = list(dict.fromkeys(cell["dataset"] for cell in cells))
    domains: dict[str, list[str]] = {}
    for dataset in datasets:
        known = (tally.plan.datasets[dataset].domain for tally in tallies if tally.dataset == dataset)
        if domain := next(filter(None, known), None):
            domains.setdefault(domain, []).append(dataset)
    placed: dict[str, dict[str, dict[str, int]]] = {}
    for tally in tallies:
        for label in _row_labels(tally, tallies):
            placed.setdefault(tally.model, {}).setdefault(label, {})[tally.dataset] = tally.id
    graded = [name for name in datasets if any(c["dataset"] == name and c["accuracy"] is not None for c in cells)]
    rows: list[GridRow] = [
        {
            "label": label,
            "model": model,
            "cells": ids,
            "domains": {
                domain: _average(cells, ids, [n for n in names if n in graded]) for domain, names in domains.items()
            },
            "average": _average(cells, ids, graded),
        }
        for model, labels in placed.items()
        for label, ids in labels.items()
    ]
    return {"datasets": datasets, "domains": domains, "rows": rows}


def _row_labels(tally: Tally, tallies: Sequence[Tally]) -> Iterator[str]:
    if tally.asked:
        yield tally.label
    for baseline in tally.plan.baselines:
        if baseline.cell.key == tally.key:
            vote = "vote" if baseline.member is None else "member's vote"
            debates = (other for other in tallies if (other.run, other.key) == (tally.run, baseline.key))
            yield from (f"{vote} for {other.label}" for other in debates)


def _average(cells: Sequence[Cell], ids: dict[str, int], datasets: Sequence[str]) -> Average | None:
    own = [cells[ids[name]] for name in datasets if name in ids]
    parts = [(c["accuracy"], (c["ci95"][0], c["ci95"][1])) for c in own if c["accuracy"] is not None and c["ci95"]]
    if not parts or len(parts) < len(datasets):
        return None
    return {"accuracy": fmean(share for share, _ in parts), "ci95": list(mean_interval(parts))}


def frontiers(cells: Sequence[Cell]) -> Iterator[Frontier]:
    axes: tuple[Axis, ...] = get_args(Axis)
    for dataset in dict.fromkeys(cell["dataset"] for cell in cells):
        for axis in axes:
            known = sorted(
                (cost, -accuracy, cell["id"])
                for cell in cells
                if cell["dataset"] == dataset
                and (cost := cell["mean"][axis]) is not None
                and (accuracy := cell["accuracy"]) is not None
            )
            points: list[CostPoint] = []
            best = (0.0, 1.0)
            for cost, negated, cell in known:
                best = (cost, negated) if negated < best[1] else best
                points.append(
                    {"cell": cell, "cost": cost, "accuracy": abs(negated), "frontier": best == (cost, negated)}
                )
            if points:
                yield {"dataset": dataset, "axis": axis, "points": points}


def curves(cells: Sequence[Cell], tallies: Sequence[Tally]) -> Iterator[Curve]:
    """A curve joins cells of the same items and models only. Of two with the same value, it takes the first."""
    for over, section in SECTIONS.items():
        found: dict[tuple[object, ...], tuple[Tally, dict[int, CurvePoint]]] = {}
        for tally, cell in zip(tallies, cells, strict=True):
            spec = deepcopy(tally.record.fingerprint)
            if section not in spec or cell["accuracy"] is None or cell["ci95"] is None:
                continue
            value = spec[section].pop(over)
            # Which prompts a fingerprint lists depends on the rounds and agents, so they are compared apart.
            spec.pop("prompts", None)
            key = (tally.setting(), tally.items(), orjson.dumps(spec, option=orjson.OPT_SORT_KEYS))
            variant = next(
                n for n in range(len(tallies) + 1) if (key, n) not in found or _same_prompts(found[key, n][0], tally)
            )
            point: CurvePoint = {"value": value, "cell": tally.id, "accuracy": cell["accuracy"], "ci95": cell["ci95"]}
            found.setdefault((key, variant), (tally, {}))[1].setdefault(value, point)
        for tally, points in found.values():
            if len(points) > 1:
                spec, other = tally.record.fingerprint, next(name for name in SECTIONS if name != over)
                yield {
                    "dataset": tally.dataset,
                    "model": tally.model,
                    "method": spec["name"],
                    "over": over,
                    "held": plural(spec[SECTIONS[other]][other], other.removesuffix("s")),
                    "points": [points[value] for value in sorted(points)],
                }


def _same_prompts(one: Tally, other: Tally) -> bool:
    ours, theirs = (tally.record.fingerprint.get("prompts", {}) for tally in (one, other))
    return all(ours[name] == theirs[name] for name in ours.keys() & theirs.keys())


def teams(cells: Sequence[Cell], tallies: Sequence[Tally]) -> Iterator[TeamComparison]:
    found: list[tuple[Tally, Tally, Tally, list[str]]] = []
    for mixed in tallies:
        members = list(dict.fromkeys(mixed.members))
        if len(members) < 2 or not mixed.asked:
            continue
        alone = {member: single for member in members if (single := _single_model_team(member, mixed, cells, tallies))}
        if ranked := sorted(alone.values(), key=lambda single: cells[single.id]["accuracy"] or 0):
            found.append((mixed, ranked[-1], ranked[0], [member for member in members if member not in alone]))
    pairs = list(dict.fromkeys((mixed, other) for mixed, *others, _ in found for other in others))
    tested = {
        pair: Gap(cell=pair[0].id, baseline_cell=pair[1].id, **gap)
        for pair, gap in zip(pairs, one_family([paired_test([pair]) for pair in pairs]), strict=True)
        if gap
    }
    for mixed, best, worst, missing in found:
        if (over_best := tested.get((mixed, best))) and (over_worst := tested.get((mixed, worst))):
            yield {
                "dataset": mixed.dataset,
                "method": mixed.method,
                "model": mixed.model,
                "cell": mixed.id,
                "best": over_best,
                "worst": over_worst,
                "missing": missing,
            }


def _single_model_team(member: str, mixed: Tally, cells: Sequence[Cell], tallies: Sequence[Tally]) -> Tally | None:
    """The same method with this model in every seat, from the mixed team's own run if it has one."""
    same = [
        tally
        for tally in tallies
        if (tally.dataset, tally.method, set(tally.members)) == (mixed.dataset, mixed.method, {member})
        and tally.record.fingerprint == mixed.record.fingerprint
        and cells[tally.id]["accuracy"] is not None
    ]
    return min(same, key=lambda tally: (tally.run != mixed.run, tally.model != tally.team), default=None)
