"""Trains on the demo's canvas in Chromium, then scores the saved agent with `serve --play` and as an export."""

import contextlib
import statistics
import time

from a3c import load_agent
from benchmarks.commands import RUNS, print_row
from benchmarks.pull.serving import Server, chromium, static_site

_BLIND = """([episodes, straight]) => {
  const road = new Road(document.createElement("canvas"));
  return Array.from({ length: episodes }, () => {
    road.reset();
    while (!road.crashed && !road.finished) road.step(straight ? 1 : Math.floor(3 * Math.random()));
    return road.score;
  });
}"""
# Each game has its own seed, so that both agents meet the same roads.
_PLAYED = """async (episodes) => {
  const canvas = document.createElement("canvas"), road = new Road(canvas), scores = [];
  let ms = 0, decisions = 0;
  for (let episode = 1; episode <= episodes; episode++) {
    const agent = new A3CAgent({ game: "road", shape: [48, 36], actions: 3, greedy: true });
    await agent.act(canvas); // by now it is connected, or loaded
    await agent.end(0);
    let state = 1000003 * episode;
    Math.random = () => (state = (48271 * state) % 2147483647) / 2147483647;
    for (road.reset(); !road.crashed && !road.finished; decisions++) {
      road.draw();
      const began = performance.now(), action = await agent.act(canvas);
      ms += performance.now() - began;
      road.step(action);
    }
    agent.close();
    scores.push(road.score);
  }
  return [scores, ms / decisions];
}"""


def measure(seeds: list[int], minutes: float) -> None:
    columns = (
        "seed",
        "random play",
        "straight on",
        "seconds to 3 x random",
        "steps/s",
        "last 20 games",
        "--play, 30 games",
        "exported",
        "games with the same score",
        "ms a decision",
    )
    print_row(*columns, header=True)
    for seed in seeds:
        with chromium() as browser:
            page = browser.new_page(viewport={"width": 1000, "height": 680})
            with contextlib.closing(Server(f"road-{seed} --fresh --seed {seed} --minutes {minutes}", RUNS)) as server:
                page.goto(server.url)
                chance, straight = (statistics.fmean(page.evaluate(_BLIND, [2000, flag])) for flag in (False, True))
                page.click("#agent")
                started, reached = time.monotonic(), None
                while (seconds := time.monotonic() - started) < 60 * minutes:
                    status = server.status()
                    if not reached and status["episodes"] >= 20 and status["mean_score"] >= 3 * chance:
                        reached = f"{seconds:.0f}"
                    time.sleep(1)
                page.screenshot(path=RUNS / f"road-{seed}.png")
            with contextlib.closing(Server(f"road-{seed} --play --greedy", RUNS)) as server:
                page.goto(server.url)
                played, _ = page.evaluate(_PLAYED, 30)
            load_agent(RUNS / "checkpoints" / f"road-{seed}").export(RUNS / "road-site", "web")
            with static_site(RUNS / "road-site") as address:
                page.goto(address)
                shipped, ms = page.evaluate(_PLAYED, 30)
        figures = status["steps"] / seconds, status["mean_score"], *map(statistics.fmean, (played, shipped))
        cells = [f"{chance:.1f}", f"{straight:.1f}", reached or "never", *(f"{x:,.0f}" for x in figures)]
        print_row(seed, *cells, sum(one == other for one, other in zip(played, shipped, strict=True)), f"{ms:.2f}")
