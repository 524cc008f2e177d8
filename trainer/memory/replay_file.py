"""A replay memory on disk: an .npz file, written and read a stream at a time."""

import zipfile
from pathlib import Path

import numpy as np

from trainer.errors import DamagedCheckpointError
from trainer.memory.replay_memory import ReplayMemory
from trainer.system.atomic import replacing

NAME = "memory.npz"


def write_memory(path: Path, memory: ReplayMemory) -> None:
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for stream in range(memory.streams):
            for name, array in memory.read_stream(stream).items():
                with archive.open(f"{stream}/{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


def read_memory(path: Path, memory: ReplayMemory) -> None:
    """Into an empty memory, which may have another size or other streams: its rings are filled one after another.

    The streams before a damaged one are kept.
    """
    expected, filled = memory.layout.arrays(), 0
    try:
        with np.load(path, allow_pickle=False) as archive:
            for stream in range(len(archive.files) // len(expected)):
                arrays = {name: archive[f"{stream}/{name}"] for name in expected}
                if {name: (array.shape[1:], array.dtype.name) for name, array in arrays.items()} != expected:
                    raise ValueError("it is from another game")
                while size := min(len(arrays["age"]), memory.ring - filled % memory.ring):
                    piece = {name: array[:size] for name, array in arrays.items()}
                    memory.extend_stream(filled // memory.ring % memory.streams, piece)
                    arrays, filled = {name: array[size:] for name, array in arrays.items()}, filled + size
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        raise DamagedCheckpointError(f"cannot read {path}: {error}") from error
