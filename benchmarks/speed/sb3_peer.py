"""Trains with Stable-Baselines3 and reports as `run.py train --json` does. It runs in an environment of its own.

The settings are those that RL Baselines3 Zoo publishes for Atari, in hyperparams/a2c.yml and ppo.yml. The compact
peers have our network and frame size instead, and DQN our replay ratio too.
"""

import argparse
import csv
import json
import statistics
import time
from collections import deque
from pathlib import Path
from typing import Any

import ale_py
import gymnasium as gym
import torch
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecFrameStack
from torch import nn

PUBLISHED_STEPS = 10_000_000  # PPO's rate and clip range anneal over these


class CompactEncoder(BaseFeaturesExtractor):
    """The layers of the default Atari preset, for 42x42 frames."""

    def __init__(self, observation_space: gym.Space[Any]) -> None:
        super().__init__(observation_space, 128)
        self.layers = nn.Sequential(
            nn.Conv2d(4, 16, 6, 4),
            nn.ReLU(),
            nn.Conv2d(16, 32, 4, 2),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(4 * 4 * 32, 128),
            nn.LayerNorm(128, elementwise_affine=False),
            nn.ReLU(),
        )

    def forward(self, frames: torch.Tensor) -> Any:
        return self.layers(frames)


def make_games(peer: str, env_id: str, count: int, seed: int, vector: str) -> VecFrameStack:
    gym.register_envs(ale_py)
    kind = {"vec_env_cls": DummyVecEnv}
    if vector == "subproc":
        kind = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}}
    games = make_atari_env(
        env_id,
        count,
        seed,
        wrapper_kwargs={"screen_size": 42 if peer.endswith("compact") else 84},
        env_kwargs={"frameskip": 1},  # the wrapper skips, also where the id would
        **kind,
    )
    return VecFrameStack(games, 4)


def make_model(peer: str, env_id: str, seed: int, vector: str) -> Any:
    games = make_games(peer, env_id, {"ppo": 8, "dqn-compact": 12}.get(peer, 16), seed, vector)
    shared = {"policy": "CnnPolicy", "env": games, "seed": seed}
    if peer == "dqn-compact":  # as in a3c/presets/dqn.yaml: 4 batches of 96 after 8 steps of 12 games
        replay = {
            "buffer_size": 100_000,
            "learning_starts": 5000,
            "batch_size": 96,
            "train_freq": 8,
            "gradient_steps": 4,
        }
        return DQN(policy_kwargs={"features_extractor_class": CompactEncoder, "net_arch": []}, **replay, **shared)
    shared["ent_coef"] = 0.01
    if peer == "ppo":
        annealed = {"learning_rate": lambda left: 2.5e-4 * left, "clip_range": lambda left: 0.1 * left}
        return PPO(n_steps=128, n_epochs=4, batch_size=256, vf_coef=0.5, **annealed, **shared)
    policy = {"optimizer_class": RMSpropTFLike, "optimizer_kwargs": {"eps": 1e-5}}
    if peer == "a2c-compact":
        policy |= {"features_extractor_class": CompactEncoder, "net_arch": []}
    return A2C(vf_coef=0.25, policy_kwargs=policy, **shared)


class Watch(BaseCallback):
    """Logs whole games with their raw scores, and ends the run at the time limit or the target."""

    def __init__(self, seconds: float, target: float | None) -> None:
        super().__init__()
        self._limit, self._target = seconds, target
        self._recent: deque[float] = deque(maxlen=20)
        self.episodes: list[tuple[int, float, float]] = []
        self.result: dict[str, Any] = {}

    def _on_training_start(self) -> None:
        self._started = time.monotonic()

    def _on_rollout_start(self) -> None:
        # PPO plays in bursts, so its rate is fair only over whole rounds of playing and learning.
        self._rate = self.model.num_timesteps / max(time.monotonic() - self._started, 1e-9)

    def _on_step(self) -> bool:
        seconds = time.monotonic() - self._started
        for info in self.locals["infos"]:
            if "episode" in info:
                self._recent.append(float(info["episode"]["r"]))
                self.episodes.append((self.num_timesteps, seconds, self._recent[-1]))
        score = statistics.fmean(self._recent) if self._recent else None
        reached = self._target is not None and len(self._recent) == 20 and (score or 0) >= self._target
        self.result = {
            "steps": self.num_timesteps,
            "seconds": seconds,
            "steps_per_second": self._rate,
            "mean_score": score,
            "stopped_by": "target_score" if reached else "minutes",
        }
        return not reached and seconds < self._limit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=("a2c", "ppo", "a2c-compact", "dqn-compact"))
    parser.add_argument("--env", required=True)
    parser.add_argument("--name", required=True, help="episodes go to logs/NAME/episodes.csv")
    parser.add_argument("--minutes", type=float, required=True)
    parser.add_argument("--target-score", type=float)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--vector", choices=("dummy", "subproc"), default="dummy")
    parser.add_argument("--episodes", type=int, help="whole games to play afterwards, with sampled actions")
    options = parser.parse_args()
    model = make_model(options.peer, options.env, options.seed, options.vector)
    watch = Watch(60 * options.minutes, options.target_score)
    model.learn(PUBLISHED_STEPS, callback=watch)
    model.env.close()
    folder = Path("logs", options.name)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "episodes.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("step", "seconds", "score"), *watch.episodes])
    if options.episodes:
        games = make_games(options.peer, options.env, min(options.episodes, 10), 0, options.vector)
        scores, _ = evaluate_policy(model, games, options.episodes, deterministic=False, return_episode_rewards=True)
        games.close()
        watch.result["scores"] = [float(score) for score in scores]
    print(json.dumps(watch.result))


if __name__ == "__main__":
    main()
