"""Score a checkpoint over whole episodes."""

import argparse
import json
from typing import Any

from a3c.agent.evaluation import Evaluation, evaluate
from a3c.cli.console.playing import add_playing_arguments, open_agent, open_opponent
from a3c.cli.console.terminal import result_stream
from a3c.training.progress_display import format_score
from game.human_scores import SOURCE
from trainer.system.output import print_message


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_playing_arguments(parser, episodes=10)
    parser.add_argument("--json", action="store_true", help="print only the result, as JSON")


def run(options: argparse.Namespace) -> None:

    with result_stream(alone=options.json) as output:
        agent, path = open_agent(options)
        result = evaluate(
            agent,
            None,
            options.episodes,
            greedy=options.greedy,
            seed=options.seed,
            max_steps=options.max_steps,
            opponent=open_opponent(options),
        )
        print_message(
            json.dumps(_fields(result) | {"checkpoint": str(path)}) if options.json else _summary(result), output
        )


def _fields(result: Evaluation) -> dict[str, Any]:
    names = ["mean", "std", "interval", "scores", "lengths", "human_normalized"]
    names += [] if result.wins is None else ["wins", "draws", "losses"]
    source = None if result.human_normalized is None else SOURCE
    return {name: getattr(result, name) for name in names} | {"human_source": source}


def _summary(result: Evaluation) -> str:
    mean, std, low, high = map(format_score, (result.mean, result.std, min(result.scores), max(result.scores)))
    text = f"mean score {mean}, std {std}, from {low} to {high}, over {len(result.scores)} episodes"
    if result.interval:
        text += f"; 95% confidence interval {' to '.join(map(format_score, result.interval))}"
    if result.wins is not None:
        text += f"\n{result.wins} wins, {result.draws} draws, {result.losses} losses"
    if result.human_normalized is not None:
        text += f"\nhuman-normalised score {result.human_normalized:.1%}, by the table in {SOURCE}"
    return text
