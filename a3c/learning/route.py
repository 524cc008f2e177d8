"""What a run asks of a route."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Protocol

import tensorflow as tf

from a3c.acting.trajectory_actor import TrajectoryActor
from a3c.learning.actor_thread import A3CActorThread
from a3c.learning.learner import Learner
from trainer.system.supervisor import Job, Supervisor

Actor = A3CActorThread | TrajectoryActor


class Route(Protocol):
    graph: tf.Graph  # the network, for TensorBoard

    @property
    def learner(self) -> Learner | None:
        """There is one where actors send trajectories."""

    @property
    def actors(self) -> Sequence[Actor]:
        """Those in this process."""

    def opened(self, supervisor: Supervisor) -> AbstractContextManager[list[Job]]:
        """The jobs of one call to `train`, beside the learner's. It is left after the last checkpoint is saved."""
