"""Errors of a run, as opposed to errors of a game or of a setting."""


class RunInputError(ValueError):
    """The run, checkpoint, folder or device that was asked for cannot be used."""


class DamagedCheckpointError(RunInputError):
    """The file is not a whole checkpoint. An older one may still be."""


class StorageError(OSError):
    """A checkpoint or log could not be written."""


class HeldFileError(StorageError):
    """A file may not be replaced just now. On Windows that is so while another program has it open."""


class TrainingError(RuntimeError):
    """An actor thread failed. The cause is chained."""


def describe_failure(thread: int, cause: BaseException) -> str:
    return f"thread {thread} failed: {type(cause).__name__}: {cause}"


class WorkerError(RuntimeError):
    """Something failed in another process."""
