"""The curve of anything that a run has logged."""

from pathlib import Path

import numpy as np

from a3c.settings.checking import nearest
from trainer.errors import RunInputError
from trainer.storage.curve import EPISODES, EVALUATIONS, Curve, read_curve

OF_EPISODES = "score", "length"
EVALUATION = "evaluation"


def read_quantity(folder: Path, name: str) -> Curve:
    if name in OF_EPISODES:
        return read_curve(folder, EPISODES, name)
    if name == EVALUATION:
        if not (folder / EVALUATIONS).exists():
            raise RunInputError(f"{folder.name} has no evaluations; train with --eval-every")
        return read_curve(folder, EVALUATIONS, "mean")
    from trainer.storage.event_file import read_scalars  # slow to import

    if name not in (scalars := read_scalars(folder)):
        known = [*OF_EPISODES, EVALUATION, *sorted(scalars.keys() - OF_EPISODES)]
        hint = nearest(name, known) or f"; it has {', '.join(known)}"
        raise RunInputError(f"{folder.name} has not logged {name!r}{hint}")
    (steps, values), episodes = np.array(sorted(scalars[name].items())).T, read_curve(folder)
    return Curve(steps, np.interp(steps, [0, *episodes.steps], [0, *episodes.seconds]), values)
