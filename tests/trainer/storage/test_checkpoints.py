import os
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from trainer.errors import DamagedCheckpointError, RunInputError, StorageError
from trainer.storage.checkpoint_file import Checkpoint, read_checkpoint, write_checkpoint
from trainer.storage.checkpoint_store import CheckpointStore

PATH = Path("a.safetensors")


def checkpoint(step=1):
    return Checkpoint({"w": np.arange(6, dtype=np.float32) + step, "n": np.array(step)}, {"note": {"step": step}})


def test_a_checkpoint_comes_back_as_it_was():
    write_checkpoint(PATH, checkpoint(3))
    read = read_checkpoint(PATH)
    assert read.metadata == {"note": {"step": 3}}
    assert read.arrays["w"].tolist() == [3, 4, 5, 6, 7, 8]
    assert read.arrays["n"].shape == ()


@pytest.mark.parametrize("flip", [0xFF, 0x01, 0x02])
def test_every_flipped_byte_is_noticed(flip):
    write_checkpoint(PATH, checkpoint())
    whole = PATH.read_bytes()
    for index in range(len(whole)):
        PATH.write_bytes(whole[:index] + bytes([whole[index] ^ flip]) + whole[index + 1 :])
        with pytest.raises(RunInputError) as caught:
            read_checkpoint(PATH)
        assert caught.type is DamagedCheckpointError or "format version 3" in str(caught.value)


def test_every_cut_is_noticed():
    write_checkpoint(PATH, checkpoint())
    whole = PATH.read_bytes()
    for length in range(len(whole)):
        PATH.write_bytes(whole[:length])
        with pytest.raises(DamagedCheckpointError):
            read_checkpoint(PATH)


def test_a_newer_format_asks_for_an_upgrade(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("trainer.storage.checkpoint_file.FORMAT_VERSION", 99)
        path = CheckpointStore(Path()).save(2, checkpoint())
    CheckpointStore(Path()).save(1, checkpoint())
    with pytest.raises(RunInputError, match=r"version 99.*upgrade"):
        read_checkpoint(path)
    with pytest.raises(RunInputError, match="version 99"):
        CheckpointStore(Path()).newest()


def test_someone_elses_safetensors_file_is_no_checkpoint():
    safetensors.numpy.save_file({"w": np.zeros(1)}, PATH)
    with pytest.raises(RunInputError, match="not an a3c checkpoint"):
        read_checkpoint(PATH)


def test_nan_is_never_written():
    with pytest.raises(FloatingPointError, match="w holds NaN"):
        write_checkpoint(PATH, Checkpoint({"w": np.array([np.nan])}, {}))
    assert not PATH.exists()


def test_the_last_ten_and_the_best_are_kept():
    store = CheckpointStore(Path())
    write_checkpoint(store.best_path, checkpoint(0))
    for step in range(5, 20):
        store.save(step, checkpoint(step))
    assert [read_checkpoint(path).metadata["note"]["step"] for path in store.paths()] == list(range(10, 20))
    assert store.best().metadata["note"]["step"] == 0


def test_a_full_disk_leaves_the_older_checkpoints(monkeypatch):
    store = CheckpointStore(Path())
    before = [store.save(step, checkpoint(step)) for step in range(10)]

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StorageError, match=r"cannot write .*10\.safetensors: No space left"):
        store.save(10, checkpoint(10))
    assert sorted(Path().iterdir()) == before
