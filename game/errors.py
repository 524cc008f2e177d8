"""The ways in which an environment can be at fault."""


class UnusableGameError(ValueError):
    """The environment cannot be found or cannot be trained on. Known before training starts."""


class BadStepError(RuntimeError):
    """The environment returned something that must not be learned from, such as NaN."""


class WorkerLostError(BadStepError):
    """The process in which an environment ran has died."""


class ServerSetupError(ValueError):
    """The server cannot, or must not, listen as it was asked to."""
