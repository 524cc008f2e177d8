"""The scores of random play and of a professional tester, on the 57 Atari games that papers report."""

import csv
from pathlib import Path

SOURCE = "DeepMind's DQN Zoo (dqn_zoo/atari_data.py): no-op starts, episodes of up to 30 minutes"


def human_normalized(rom: str, score: float) -> float | None:
    """0 for random play and 1 for the human, or None for a game that is not in the table."""
    with Path(__file__).with_suffix(".csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if row["rom"] == rom:
                return (score - float(row["random"])) / (float(row["human"]) - float(row["random"]))
    return None
