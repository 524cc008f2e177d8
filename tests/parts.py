"""Where things are, and the parts of a run, for tests of one part."""

from pathlib import Path

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests" / "fixtures" / "v1"
SMALL = {"threads": 1, "envs_per_thread": 4, "t_max": 4, "steps": 320, "seed": 0, "xla": False}


def build_run(env="CartPole-v1", **settings):
    """What a Trainer wires together: its `model`, `server` and `route`."""
    from a3c.launch.run_spec import make_run_spec
    from a3c.training.run import Run
    from trainer.compute.device_selection import choose_device

    return Run(make_run_spec(env, SMALL | settings, fresh=False), choose_device(settings.get("device", "cpu")), None)


def heartbeat():
    from trainer.system.supervisor import Heartbeat, Supervisor

    return Heartbeat(Supervisor(1), 0)


def collector_of(run, index=0, seed=0):
    """Plays with a thread's network and environments."""
    from a3c.acting.rollout_collector import RolloutCollector

    actor = run.route.actors[index]
    act = run.model.compile_act(actor.local_network, actor.game_state.count)
    return RolloutCollector(run.model, actor.local_network, act, actor.game_state, index, seed, run.server.get_progress)


def play(collector):
    return collector.next_rollout(heartbeat())


def tensors(nest):
    import tensorflow as tf

    return tf.nest.map_structure(tf.constant, nest)


def decide(agent, observation, mask=None, greedy=True):
    return agent.runner.decide(agent.runner.see(observation, mask), greedy)


def frames(path):
    import av

    with av.open(str(path)) as video:
        return [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]


def game_state(env, count=2, processes=False, *, frames=1, action_mask=False, keys=(), **options):
    """Environments that have been reset, with the codec of their `actions`."""
    from game.interface import Interface
    from game.sources.gymnasium_game import GymnasiumGame
    from game.sources.lookup import find_env
    from game.sources.probing import probe
    from game.state import GameState

    factory = find_env(env, options).factory
    interface = Interface(*probe(factory, action_mask, keys).spaces, frames=frames, keys=keys, action_mask=action_mask)
    state = GameState(GymnasiumGame(factory, interface, processes=processes), count, 0)
    state.actions = interface.actions
    assert state.observation
    return state
