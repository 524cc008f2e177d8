"""The routes from the actors to the global network: what travels, and where new weights come from."""

from typing import Any

from a3c.acting.model import Model
from a3c.launch.run_spec import RunSpec
from a3c.learning.parameter_server import Evaluator, ParameterServer
from a3c.learning.route import Route
from a3c.learning.thread_route import ThreadRoute
from a3c.pull.pull_route import PullRoute


def make_route(spec: RunSpec, model: Model, server: ParameterServer, evaluate: Evaluator, encoder: Any) -> Route:
    """Redis and Ray are extras, so each is imported only for its own route."""
    if spec.pulled:
        return PullRoute(model, server, evaluate)
    if spec.channel:
        from a3c.remote.redis_route import RedisRoute

        return RedisRoute(spec.channel, model, server, evaluate)
    if spec.config.ray:
        from a3c.remote.ray_route import RayRoute

        return RayRoute(spec, model, server, evaluate, encoder)
    return ThreadRoute(spec, model, server, evaluate)
