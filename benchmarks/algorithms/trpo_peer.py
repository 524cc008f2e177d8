"""Trains sb3-contrib's TRPO for some minutes, with the MuJoCo settings of RL Baselines3 Zoo (hyperparams/trpo.yml)."""

import json
import statistics
import sys
import time

from sb3_contrib import TRPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize


def main() -> None:
    env, minutes = sys.argv[1], float(sys.argv[2])
    published = {"n_steps": 1024, "batch_size": 128, "cg_max_steps": 25, "n_critic_updates": 20, "learning_rate": 1e-3}
    model = TRPO("MlpPolicy", VecNormalize(make_vec_env(env, 2, seed=1)), seed=1, **published)
    end = time.monotonic() + 60 * minutes
    model.learn(10**9, callback=lambda *_: time.monotonic() < end)
    score = statistics.fmean(episode["r"] for episode in list(model.ep_info_buffer)[-20:])
    print(json.dumps({"steps": model.num_timesteps, "mean_score": score}))


if __name__ == "__main__":
    main()
