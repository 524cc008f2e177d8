"""All that an actor must know of a run: a checkpoint without its arrays."""

from a3c.launch.snapshot import Snapshot
from trainer.storage.checkpoint_file import Checkpoint
from trainer.transport.messages import BadMessageError, pack, unpack

_LIMIT = 2**26


def pack_metadata(blank: Snapshot) -> bytes:
    return pack(blank.to_checkpoint().metadata, {}, compress=True)


def unpack_metadata(message: bytes) -> Snapshot:
    header = unpack(message, _LIMIT).header
    try:
        return Snapshot.from_parts(Checkpoint({}, header))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise BadMessageError(f"this release cannot read its settings: {error}") from error
