"""Trains Stable-Baselines3 to a score, with the settings of RL Baselines3 Zoo (hyperparams/ppo.yml and sac.yml).

Where the zoo has none for a task, the library's defaults stand. It runs in the peers' own environment:
python zoo_peer.py ALGORITHM ENV TARGET SEED SECONDS
"""

import json
import statistics
import sys
import time
from collections import deque
from pathlib import Path
from typing import Any, NamedTuple

from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

sys.path.append(str(Path(__file__).parents[2]))  # the peers' environment does not have this project
from trainer.episode_order import EpisodeReorderBuffer


class Published(NamedTuple):
    envs: int
    steps: int  # that its schedules span
    normalize: bool
    settings: dict[str, Any]


def _ppo(n_steps: int, batch_size: int, n_epochs: int, gamma: float, gae_lambda: float, **more: Any) -> dict[str, Any]:
    return dict(n_steps=n_steps, batch_size=batch_size, n_epochs=n_epochs, gamma=gamma, gae_lambda=gae_lambda, **more)


def _sac(learning_rate: float, every: int, gamma: float, tau: float, **more: Any) -> dict[str, Any]:
    return dict(learning_rate=learning_rate, train_freq=every, gradient_steps=every, gamma=gamma, tau=tau, **more)


_WIDE = {"log_std_init": -2, "ortho_init": False, "activation_fn": nn.ReLU, "net_arch": [256, 256]}
_FALLING = {"learning_rate": lambda left: 1e-3 * left, "clip_range": lambda left: 0.2 * left}
_CHEETAH = {"learning_rate": 2.0633e-5, "ent_coef": 4.01762e-4, "clip_range": 0.1, "max_grad_norm": 0.8}
_HOPPER = {"learning_rate": 9.80828e-5, "ent_coef": 2.29519e-3, "max_grad_norm": 0.7}
_CAR: dict[str, Any] = {
    "buffer_size": 50_000,
    "batch_size": 512,
    "ent_coef": 0.1,
    "learning_starts": 0,
    "use_sde": True,
}
_CAR["policy_kwargs"] = {"log_std_init": -3.67, "net_arch": [64, 64]}
_WALKER: dict[str, Any] = {"buffer_size": 300_000, "learning_starts": 10_000, "use_sde": True}
_WALKER["policy_kwargs"] = {"log_std_init": -3, "net_arch": [400, 300]}
PUBLISHED = {
    ("ppo", "CartPole-v1"): Published(8, 10**5, False, _ppo(32, 256, 20, 0.98, 0.8, **_FALLING)),
    ("ppo", "LunarLander-v3"): Published(16, 10**6, False, _ppo(1024, 64, 4, 0.999, 0.98, ent_coef=0.01)),
    ("ppo", "MountainCar-v0"): Published(16, 10**6, True, _ppo(16, 64, 4, 0.99, 0.98)),
    ("ppo", "Pendulum-v1"): Published(
        4, 10**6, False, _ppo(1024, 64, 10, 0.9, 0.95, learning_rate=1e-3, use_sde=True, sde_sample_freq=4)
    ),
    ("ppo", "BipedalWalker-v3"): Published(32, 5 * 10**6, True, _ppo(2048, 64, 10, 0.999, 0.95, clip_range=0.18)),
    ("ppo", "HalfCheetah-v5"): Published(
        1, 10**6, True, _ppo(512, 64, 20, 0.98, 0.92, vf_coef=0.58096, policy_kwargs=_WIDE, **_CHEETAH)
    ),
    ("ppo", "Hopper-v5"): Published(
        1, 10**6, True, _ppo(512, 32, 5, 0.999, 0.99, vf_coef=0.835671, policy_kwargs=_WIDE, **_HOPPER)
    ),
    ("sac", "Pendulum-v1"): Published(1, 10**6, False, {"learning_rate": 1e-3}),
    ("sac", "HalfCheetah-v5"): Published(1, 10**6, False, {"learning_starts": 10_000}),
    ("sac", "Hopper-v5"): Published(1, 10**6, False, {"learning_starts": 10_000}),
    ("sac", "MountainCarContinuous-v0"): Published(1, 10**6, False, _sac(3e-4, 32, 0.9999, 0.01, **_CAR)),
    ("sac", "BipedalWalker-v3"): Published(1, 10**6, False, _sac(7.3e-4, 64, 0.98, 0.02, **_WALKER)),
}


def main() -> None:
    algorithm, env, target, seed, limit = *sys.argv[1:3], float(sys.argv[3]), int(sys.argv[4]), float(sys.argv[5])
    count, steps, normalize, settings = PUBLISHED.get((algorithm, env), Published(1, 10**6, False, {}))
    envs = make_vec_env(env, count, seed=seed)
    envs = VecNormalize(envs, gamma=settings["gamma"]) if normalize else envs
    model = {"ppo": PPO, "sac": SAC}[algorithm]("MlpPolicy", envs, seed=seed, **settings)
    order, scores = EpisodeReorderBuffer(), deque[float](maxlen=20)

    def reached() -> bool:
        return len(scores) == scores.maxlen and statistics.fmean(scores) >= target

    def goes_on(step: dict[str, Any], _: object) -> bool:
        endings = [(player, info["episode"]["r"]) for player, info in enumerate(step["infos"]) if "episode" in info]
        for _, score in order.report(range(count), endings):
            scores.append(score)
            if reached():
                return False
        return time.monotonic() - started < limit

    started = time.monotonic()
    model.learn(steps, callback=goes_on)
    result = {"steps": model.num_timesteps, "seconds": time.monotonic() - started}
    print(json.dumps(result | {"stopped_by": "target_score" if reached() else "limit"}))


if __name__ == "__main__":
    main()
