"""What `env_processes` gains on a game that is slow in pure Python, and loses on a quick one."""

from typing import Any

from gymnasium.envs.classic_control import CartPoleEnv

from benchmarks.commands import print_row, run


class SlowCartPole(CartPoleEnv):
    def step(self, action: Any) -> Any:
        sum(number * number for number in range(100_000))  # some milliseconds with the GIL held
        return super().step(action)


def main() -> None:
    print_row("game", "steps/s in threads", "in processes", "ratio", header=True)
    for name, env in ("slow", "../processes.py:SlowCartPole"), ("CartPole-v1", "CartPole-v1"):
        line = f"train --env {env} --envs-per-thread 4 --minutes 0.1 --name processes --fresh --env-processes"
        inside, outside = (run(f"{line} {flag}").result["steps_per_second"] for flag in ("false", "true"))
        print_row(name, f"{inside:,.0f}", f"{outside:,.0f}", f"{outside / inside:.2f}")


if __name__ == "__main__":
    main()
