"""What `sweep` prints: a line for each trial, and the ranking."""

import json
from pathlib import Path
from statistics import fmean
from typing import Any, TextIO

from a3c.sweep.grid import Sweep
from a3c.sweep.outcome import Outcome
from a3c.sweep.report import BEST, RATES, TrialRanking, describe
from a3c.training.progress_display import format_duration, format_score
from trainer.system.output import print_message


def news(outcome: Outcome, sweep: Sweep, output: Path) -> str:
    varied = describe(outcome.trial.settings, sweep.varied)
    trial = outcome.trial.name + (f" ({varied})" if varied else "")
    if outcome.error:
        return f"{trial} failed: {outcome.error} (see {output})"
    return f"{trial}: score {format_score(outcome.score)} after {format_duration(outcome.seconds)}"


def print_table(sweep: Sweep, standings: list[TrialRanking], folder: Path, output: TextIO) -> None:
    targets = any(standing.settings.get("target_score") is not None for standing in standings)
    rows = [
        ["rank", "score", "lowest", "highest", "seconds", *["reached"] * targets, "seeds", *sweep.varied, "best run"]
    ]
    for rank, standing in enumerate(standings, 1):
        scores, outcomes = standing.scores, standing.outcomes
        failed = sum(bool(outcome.error) for outcome in outcomes)
        rows.append(
            [
                str(rank),
                *map(format_score, (standing.score, min(scores, default=None), max(scores, default=None))),
                f"{fmean(outcome.seconds for outcome in standing.scored):.1f}" if scores else "-",
                *[str(sum(outcome.reached for outcome in outcomes))] * targets,
                f"{len(scores)} of {len(outcomes)}" + (f", {failed} failed" if failed else ""),
                *(str(standing.settings.get(name, "-")) for name in sweep.varied),
                standing.scored[scores.index(max(scores))].trial.name if scores else "-",
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print_message(
        "\n" + "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows), output
    )
    if standings[0].score is not None:
        print_message(f"\nScore against learning rate: {folder / RATES}", output)
        print_message(f"The best settings, for `train --config`: {folder / BEST}", output)


def print_json(sweep: Sweep, standings: list[TrialRanking], folder: Path, output: TextIO) -> None:
    def trial(outcome: Outcome) -> dict[str, Any]:
        fields = {name: getattr(outcome, name) for name in ("finished", "score", "steps", "seconds")}
        return {"run": outcome.trial.name, "seed": outcome.trial.seed, **fields, "error": outcome.error or None}

    ranking = [
        {"settings": one.settings, "score": one.score, "trials": [*map(trial, one.outcomes)]} for one in standings
    ]
    print_message(json.dumps({"name": sweep.name, "folder": str(folder), "ranking": ranking}), output)
