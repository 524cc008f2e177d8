"""The time from sending a step to having its action, while the server trains, beside a direct `agent.act`."""

import asyncio
import contextlib
import struct
import time

import aiohttp
import numpy as np

from a3c import load_agent
from benchmarks.commands import RUNS, print_row
from benchmarks.pull.serving import Server

SHAPES = {"the demo's pixels": (48, 36), "8 numbers": (8,)}
_EPISODE_STEPS = 100


def _observations(shape: tuple[int, ...]) -> np.ndarray:
    random = np.random.default_rng(0)
    size = _EPISODE_STEPS, *shape
    return random.random(size, np.float32) if len(shape) == 1 else random.integers(256, size=size, dtype=np.uint8)


async def _play(client: aiohttp.ClientSession, url: str, shape: tuple[int, ...], seconds: float) -> list[float]:
    """Sends the next step as soon as it has the answer."""
    frames = [struct.pack("<BBd", 0, 0, t % 2) + seen.tobytes() for t, seen in enumerate(_observations(shape))]
    times: list[float] = []
    async with client.ws_connect(f"{url}/v1/socket") as socket:
        await socket.send_json({"shape": shape, "actions": 3})
        await socket.receive_json()
        end = time.perf_counter() + seconds
        while (sent := time.perf_counter()) < end:
            await socket.send_bytes(frames[len(times) % _EPISODE_STEPS])
            assert (await socket.receive_json())["action"] is not None
            times.append(time.perf_counter() - sent)
            if len(times) % _EPISODE_STEPS == 0:
                await socket.send_bytes(struct.pack("<BBd", 1, 0, 0))
                await socket.receive_json()
    return times


async def _play_many(url: str, shape: tuple[int, ...], sessions: int, seconds: float) -> np.ndarray:
    async with aiohttp.ClientSession() as client:
        return np.concatenate(await asyncio.gather(*(_play(client, url, shape, seconds) for _ in range(sessions))))


def _direct(shape: tuple[int, ...]) -> float:
    agent, times = load_agent(RUNS / "checkpoints" / "latency"), []
    for observation in list(_observations(shape)) * 50:
        started = time.perf_counter()
        agent.act(observation)
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def measure(seconds: float) -> None:
    columns = (
        "observation",
        "agent.act, ms",
        "sessions",
        "median, ms",
        "over agent.act",
        "99th percentile, ms",
        "steps/s",
    )
    print_row(*columns, header=True)
    for label, shape in SHAPES.items():
        with contextlib.closing(Server("latency --fresh --seed 1", RUNS)) as server:
            asyncio.run(_play_many(server.url, shape, 1, 1.0))
            direct = _direct(shape)
            for sessions in 1, 8, 64:
                times = asyncio.run(_play_many(server.url, shape, sessions, seconds))
                median, worst = np.percentile(times, [50, 99])
                cells = f"{1e3 * median:.2f}", f"{median / direct:.1f}", f"{1e3 * worst:.1f}"
                print_row(label, f"{1e3 * direct:.2f}", sessions, *cells, f"{len(times) / seconds:,.0f}")
