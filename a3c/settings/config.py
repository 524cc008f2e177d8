"""The settings that all algorithms share, each with its type, its limits and its help."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from trainer.schedules import SCHEDULES, log_uniform

DEFAULT_ENV = "PongNoFrameskip-v4"
MAX_EPISODE_STEPS = 27_000  # when an agent is scored or shown. It is Atari's own limit: 30 minutes of play
# These need environments that we step.
NOT_PULLED = (
    "env_kwargs",
    "wrappers",
    "env_processes",
    "ray",
    "workers",
    "eval_every",
    "video_every",
    "log_info",
    "hold_noise",
    "hold_after",
)


@dataclass(frozen=True)
class About:
    group: str
    help: str
    low: float | None = None
    above: float | None = None
    high: float | None = None
    below: float | None = None
    choices: Collection[str] = ()
    or_file: bool = False  # it may also be my_file.py:Name
    fixed: bool = False  # the weights would not fit, or would mean something else, if it changed
    later: bool = False  # version 1 of the formats began without it, so a run that lacks it had its default


def setting(default: Any, help: str, group: str = "algorithm", **more: Any) -> Any:
    """A field of a settings dataclass. `more` are those of `About`."""
    start = {"default_factory": type(default)} if default in ({}, []) else {"default": default}
    return field(**start, metadata={"about": About(group, help, **more)})


_run, _game, _threads, _network, _learning, _bonus, _learner, _optimizer, _records, _hardware = (
    partial(setting, group=name)
    for name in (
        "run",
        "game",
        "threads",
        "network",
        "learning",
        "bonus",
        "learner",
        "optimizer",
        "records",
        "hardware",
    )
)
_players = partial(setting, group="players", later=True)


@dataclass(frozen=True, kw_only=True)
class Config:
    """A preset overrides these defaults."""

    env: str = _run(DEFAULT_ENV, "a Gymnasium id, module:Id or my_game.py:MyEnv")
    algorithm: str = _run("a3c", "what to learn with: a name, or my_file.py:Name", or_file=True)
    preset: str | None = _run(None, "a set of settings; by default the one for this kind of environment")
    steps: int | None = _run(None, "end after this many steps, resumed parts included", low=1, high=10**12)
    minutes: float | None = _run(None, "end after training for this long", above=0, high=10**6)
    target_score: float | None = _run(None, "end once 20 new episodes confirm this mean score")
    seed: int | None = _run(None, "seeds weights, actions and games; random by default", low=0, below=2**63)
    name: str | None = _run(None, "the run's name; an existing run is resumed")
    init_from: str | None = _run(None, "a run or checkpoint whose weights a new run starts from")

    env_kwargs: dict[str, Any] = _game({}, "arguments for the environment")  # noqa: RUF009 (a field)
    wrappers: list[Any] = _game([], "each as module:Name or my_file.py:Name, innermost first", later=True)  # noqa: RUF009
    observation_keys: list[Any] = _game([], "the parts of a Dict observation to learn from; by default all", later=True)  # noqa: RUF009
    frame_size: int = _game(42, "the side of an Atari frame, in pixels", low=7, high=160)
    frame_stack: int = _game(1, "how many observations the network sees at once", low=1, high=32)
    action_mask: bool = _game(False, "choose only actions that the environment's mask allows")
    clip_rewards: bool = _game(False, "learn from Atari rewards clipped to -1..1; scores stay raw")
    life_ends_return: bool = _game(False, "end the return at a lost Atari life; scores stay whole")

    threads: int | None = _threads(None, "actor threads; by default they follow the cores", low=1, high=256)
    envs_per_thread: int = _threads(8, "environments that each thread steps together", low=1, high=1024)
    env_processes: bool = _threads(False, "step each environment in a process; for slow Python games")
    ray: str | None = _threads(None, "run the threads in Ray workers: local, auto or a cluster's HOST:PORT")
    workers: int | None = _threads(None, "Ray workers; by default one for each core here, up to 16", low=1, high=256)

    encoder: str = _network(
        "auto",
        "the layers that read images, or my_file.py:Name; custom stands for Keras layers passed in Python",
        or_file=True,
        choices=("auto", "nips", "nature", "residual", "compact", "tiny", "mlp", "custom"),
    )
    widen: int = _network(1, "multiplies the filters of the encoder that auto picks", low=1, high=16, later=True)
    hidden_size: int | None = _network(None, "dense units; by default the encoder's own", low=2, high=4096)
    depth: int = _network(2, "dense layers that read vectors", low=0, high=16, later=True)
    board_filters: int = _network(0, "filters that read a grid too small for an image", low=0, high=512, later=True)
    activation: str = _network("relu", "that of the built-in encoders", choices=("relu", "tanh", "silu"), later=True)
    layer_norm: bool = _network(False, "normalise the encoder's last dense layer")
    shared_encoder: bool = _network(True, "let policy and value share their layers")
    lstm: bool = _network(False, "give the agent a memory")
    lstm_size: int = _network(128, "LSTM units", low=1, high=4096)
    lstm_skip: bool = _network(True, "let the heads see the encoder's features beside the LSTM's")
    lstm_sees_action: bool = _network(False, "give the LSTM the previous action too")
    normalize_observations: bool = _network(True, "use running statistics; otherwise divide pixels by 255")
    any_units: bool = _network(False, "scale even the tiniest numbers, and each cell of a table by itself", later=True)
    deviation: float | None = _network(
        None, "a Gaussian's first deviation, which is then the same in all states", low=0.02, high=10, later=True
    )

    t_max: int = _learning(5, "steps in a rollout", low=1, high=1000)
    accumulate: int = _learning(1, "rollouts whose gradients are summed into an update", low=1, high=1000)
    gamma: float = _learning(0.99, "the discount", low=0, high=1)
    loss_reduction: str = _learning("mean", "how a rollout's steps are combined", choices=("mean", "sum"))
    normalize_rewards: bool = _learning(False, "divide rewards by the running size of the returns")
    hold_noise: int = _learning(
        0, "explore in runs of like actions for this many steps", low=0, high=10**12, later=True
    )
    hold_after: int = _learning(
        0, "explore so too when a thread has had no reward for this many steps", low=0, high=10**12, later=True
    )

    opponents: str = _players(
        "auto",
        "who has the other seats: past selves and random play, or for a team the current network",
        choices=("auto", "pool", "team"),
    )
    pool_size: int = _players(10, "past selves that are kept as opponents", low=1, high=1000)
    pool_every: int = _players(20_000, "steps between additions to them", low=1, high=10**12)

    bonus: str = _bonus("none", "a reward for new observations", choices=("none", "cts"))
    bonus_beta: float = _bonus(0.05, "its size: this over the root of the pseudo-count", low=0, high=1e6)

    batch_size: int | None = _learner(None, "trajectories in a batch; by default envs_per_thread", low=1, high=4096)
    queue_size: int | None = _learner(None, "trajectories that may wait; by default two batches", low=1, high=2**16)
    sync_every: int = _learner(1, "rollouts that an actor plays with one set of weights", low=1, high=10**6)

    optimizer: str = _optimizer("rmsprop", "the shared rule", choices=("rmsprop", "adam", "adamax", "momentum"))
    learning_rate: float | None = _optimizer(None, "the rate at step 0", above=0, high=100)
    schedule: str = _optimizer("linear", "how the rate falls to 0 over the run", choices=tuple(SCHEDULES), later=True)
    slow_after: int | None = _optimizer(
        None, "from this step on, the rate also falls with the root of the steps", low=1, high=10**12, later=True
    )
    warm_up: int = _optimizer(
        0, "with trained weights, the rate starts at 0 and rises for this many steps", low=0, high=10**12, later=True
    )
    learning_rate_low: float = _optimizer(1e-4, "without learning_rate: log_uniform's low", above=0, high=100)
    learning_rate_high: float = _optimizer(1e-2, "log_uniform's high", above=0, high=100)
    learning_rate_position: float = _optimizer(0.4226, "log_uniform's rate: 0 is low, 1 high", low=0, high=1)
    clip_norm: float = _optimizer(0.5, "the largest norm of a gradient", above=0, high=1e12)
    clip_each_tensor: bool = _optimizer(False, "clip each tensor's norm instead of the global norm")
    rmsprop_decay: float = _optimizer(0.99, "the decay of the mean square", low=0, below=1)
    rmsprop_epsilon: float = _optimizer(1e-10, "added inside the root", low=1e-30, high=1000)
    rmsprop_initial: float = _optimizer(1e-4, "the mean square at step 0", low=0, high=1000)
    momentum: float = _optimizer(0.9, "momentum's decay, and beta1 of Adam and Adamax", low=0, below=1)
    orthogonal_rate: float = _optimizer(
        0.0, "hidden layers follow orthogonalised momentum, at this multiple of the rate", low=0, high=1000, later=True
    )
    orthogonal_momentum: float = _optimizer(0.97, "the decay of that momentum", low=0, below=1, later=True)
    weight_decay: float = _optimizer(
        0.0, "hidden layers shrink by this times the rate at each update", low=0, high=100, later=True
    )
    decay_until: int | None = _optimizer(None, "the step that ends weight decay", low=1, high=10**12, later=True)

    checkpoint_dir: str = _records("checkpoints", "where each run's checkpoint folder goes")
    log_dir: str = _records("logs", "where each run's log folder goes")
    checkpoint_seconds: float = _records(60.0, "the time between checkpoints", above=0)
    eval_every: int | None = _records(None, "steps between evaluations, which then choose the best", low=1)
    eval_episodes: int = _records(10, "episodes in each evaluation", low=1, high=10_000)
    video_every: int | None = _records(None, "steps between videos of an episode, in the log", low=1, later=True)
    log_info: bool = _records(False, "log the numbers in info at the end of each episode")
    stall_seconds: float = _records(30.0, "warn when a thread makes no step for this long", above=0)

    device: str = _hardware("auto", "cpu, gpu, gpu:N, or auto: a GPU that works, unless the network is small")
    xla: bool | None = _hardware(None, "compile with XLA; by default wherever it is faster")
    mixed_precision: bool | None = _hardware(None, "convolve in bfloat16; by default on GPUs from Ampere on")

    @property
    def initial_learning_rate(self) -> float:
        drawn = log_uniform(self.learning_rate_low, self.learning_rate_high, self.learning_rate_position)
        return drawn if self.learning_rate is None else self.learning_rate

    @property
    def trajectories_in_batch(self) -> int:
        return self.batch_size or self.envs_per_thread

    @property
    def trajectories_in_queue(self) -> int:
        return self.queue_size or 2 * self.trajectories_in_batch
