"""`serve`, with curl and with a real browser."""

import contextlib
import http.client
import http.server
import json
import re
import resource
import socket
import subprocess
from pathlib import Path

import psutil
import pytest
from parts import ROOT
from playwright.sync_api import expect

from a3c import load_agent

DOCS = ROOT / "docs"

# Lights one of three stripes, and pays for naming it.
OWN_GAME = """<canvas id="canvas" width="96" height="96"></canvas><script>
const game = {
  over: true, scores: [],
  reset() {
    this.lit = Math.floor(3 * Math.random());
    canvas.getContext("2d").clearRect(0, 0, 96, 96);
    canvas.getContext("2d").fillRect(32 * this.lit, 0, 32, 96);
  },
  step(action) { this.scores.push(+(action === this.lit)); return this.scores.at(-1); },
};
game.reset();
</script>"""


def test_the_demo_is_trained_in_two_tabs_then_played_and_shipped(serve, browser, site, wait_for, rows):
    server = serve("--lstm --idle-seconds 3")
    first, second, errors = browser.new_page(), browser.new_page(), []
    for page in first, second:
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.goto(server.url)
        page.select_option("#count", "2")
        page.click("#agent")
    wait_for(lambda: server.status()["steps"] > 600 and server.status()["sessions"] == 4)
    wait_for(lambda: len({row["thread"] for row in rows("pull-road-a3c")}) == 4)
    second.close()
    wait_for(lambda: server.status()["sessions"] == 2)
    steps = server.status()["steps"]
    wait_for(lambda: server.status()["steps"] > steps + 600)
    wait_for(lambda: len((first.get_attribute("#line", "points") or "").split()) > 1)
    assert first.inner_text("#run") == "Run pull-road-a3c: learning."
    assert first.evaluate("[...document.querySelectorAll('progress')].reduce((s, p) => s + p.value, 0)") > 0.99

    first.click("#person")
    wait_for(lambda: server.status()["sessions"] == 0)
    first.evaluate("window.moves = new Set(); Road.prototype.step = (action) => moves.add(action); 0")
    first.keyboard.press("ArrowLeft")  # however briefly
    wait_for(lambda: first.evaluate("moves.has(0)"))

    first.evaluate("window.own = new A3CAgent({game: 'road', shape: [48, 36], actions: 3})")
    act = "(size) => own.act(new Uint8Array(size)).catch((error) => error.message)"
    assert "takes 1728 bytes, got 5" in first.evaluate(act, 5)
    assert "larger than the server's limit" in first.evaluate(act, 2**25)
    wait_for(lambda: server.status()["sessions"] == 0)  # as when a hidden tab sleeps
    assert first.evaluate(act, 1728) in (0, 1, 2)
    other = "new A3CAgent({game: 'road', shape: [2], actions: 3}).act([0, 0]).catch((error) => error.message)"
    assert "the agent sees [48, 36]" in first.evaluate(other)

    assert errors == []
    assert server.close() == 0
    assert "Traceback" not in server.output
    assert {row["thread"] for row in rows("pull-road-a3c")} == {"0", "1", "2", "3"}
    agent = load_agent("pull-road-a3c")
    assert agent.step > steps
    plays_and_says_what_the_server_does(serve, browser.new_page(), agent.step)
    agent.export("site", "web")
    ships_to_a_phone(browser.new_page(viewport={"width": 390, "height": 720}, has_touch=True), f"{site}/site/")


def plays_and_says_what_the_server_does(serve, page, steps):
    server = serve("pull-road-a3c --play")
    page.goto(server.url)
    expect(page.locator("#run")).to_have_text("Run pull-road-a3c: playing, not learning.")
    assert page.inner_text("#steps") == f"{steps:,}" and page.get_attribute("#line", "points")
    masked = "new A3CAgent({shape: [48, 36], actions: 3}).act(new Uint8Array(1728), 0, [0, 1, 0]).catch(String)"
    assert "--action-mask" in page.evaluate(masked)
    page.click("#agent")
    expect(page.locator("#score")).not_to_have_text("-", timeout=60_000)
    server.close()
    expect(page.locator("#message")).to_contain_text("has gone. Start it again")
    expect(page.locator("#run")).to_contain_text("not running")
    server = serve(f"pull-road-a3c --play --port {server.url.rpartition(':')[2]}")
    expect(page.locator("#message")).to_be_empty(timeout=60_000)
    server.close()
    page.click("#agent")
    expect(page.locator("#message")).to_have_text(re.compile(r"no connection to [\d.:]+; start `a3c serve` there$"))
    page.close()


def ships_to_a_phone(page, address):
    page.goto(address)
    expect(page.locator("#run")).to_contain_text("An exported agent")
    page.tap("#race")
    expect(page.locator("#score")).to_have_text(re.compile(r"\d+"), timeout=60_000)
    expect(page.locator("#message")).to_contain_text("You scored", timeout=60_000)
    score = page.inner_text("#yours")
    page.wait_for_timeout(1200)
    assert page.inner_text("#yours") == page.inner_text("#best") == score
    for box in [one.bounding_box() for one in page.locator("#tally, #games, #wheel button, #controls button").all()]:
        assert box["x"] + box["width"] <= 390 and box["y"] + box["height"] <= 720
    assert min(one.bounding_box()["height"] for one in page.locator("button").all()) >= 44
    page.evaluate("window.moves = []; Road.prototype.step = (action) => moves.push(action); 0")
    page.tap("[data-key=ArrowRight]")
    page.wait_for_function("moves.includes(2)")
    page.tap("#pause")
    page.wait_for_timeout(300)
    count = page.evaluate("moves.length")
    page.wait_for_timeout(300)
    assert page.evaluate("moves.length") == count


def test_the_manual_takes_a_canvas_game_to_a_playing_agent(serve, browser, firefox, site, wait_for):
    (snippet,) = re.findall(r"```html\n(.*?)```", (DOCS / "browser-games.md").read_text(), re.DOTALL)
    page = browser.new_page()

    def visit(server, address=site):
        Path("index.html").write_text(OWN_GAME + snippet.replace("http://localhost:8765", server.url))
        page.goto(f"{address}/?{server.process.pid}")

    server = serve(f"--allow-origin {site} --frame-stack 4 --target-score 0.9 --steps 20000")
    visit(server, site.replace("127.0.0.1", "localhost"))
    wait_for(lambda: "is not allowed" in server.output)
    assert server.status()["run"] is None
    visit(server)
    assert server.process.wait(200) == 0
    assert "Stopped by target_score" in server.output

    saved = sorted(Path("checkpoints").rglob("*"))
    visit(server := serve(f"pull-my-game-a3c --play --greedy --allow-origin {site}"))
    wait_for(lambda: page.evaluate("game.scores.length") >= 100)
    assert sum(page.evaluate("game.scores")[:100]) > 90
    assert sorted(Path("checkpoints").rglob("*")) == saved
    page.goto("about:blank")
    hundred = snippet.replace("while (true)", "while (game.scores.length < 100)").removesuffix("</script>\n")
    hundred += "console.log(`result:${game.scores.filter(Boolean).length}`)</script>"
    Path("index.html").write_text(OWN_GAME + hundred.replace("http://localhost:8765", server.url))
    assert int(firefox(site)) > 90

    (line,) = re.findall(r'`(<script type="module" src=.*?</script>)`', (DOCS / "browser-games.md").read_text())
    load_agent("pull-my-game-a3c").export("agent", "web")
    Path("index.html").write_text(OWN_GAME + line + hundred.partition("\n")[2])
    page.goto(f"{site}/?shipped")
    wait_for(lambda: page.evaluate("game.scores.length") == 100, 30)
    assert sum(page.evaluate("game.scores")) > 70  # it samples; chance has 33
    assert int(firefox(site)) > 70


def test_a_page_sends_numbers_and_a_mask_and_outlasts_a_restart(serve, browser, wait_for, rows):
    server, page = serve("--action-mask --no-xla"), browser.new_page()
    page.goto(server.url)
    page.evaluate("window.own = new A3CAgent({shape: [2], actions: 3})")
    assert page.evaluate("Promise.all([1, 2, 3, 4].map(() => own.act([0, 1], 1, [0, 0, 1])))") == [2] * 4
    assert "NaN" in page.evaluate("own.act([0, 1], NaN, [1, 1, 1]).catch((error) => error.message)")
    match = """async () => {
      const match = new A3CMatch({shape: [2], actions: 3, seats: ["agent", () => 1, "random", "agent"]}), moves = [];
      for (const seat of [0, 1, 2, 3, 0]) moves.push(await match.act(seat, [0, 1], [0, 0, 1]));
      match.reward([10, 0, 0, 0]);
      await match.end([5, 0, 0, -7]);
      return moves;
    }"""
    assert page.evaluate(match) == [2, 1, 2, 2, 2]
    wait_for(lambda: {(row["score"], row["length"]) for row in rows("pull-game-a3c")} == {("15.0", "2"), ("-7.0", "1")})
    server.process.kill()
    server.process.wait()
    serve(f"--action-mask --no-xla --port {server.url.rpartition(':')[2]}")
    assert page.evaluate("own.act([0, 1], 1, [true, false, false])") == 0


def test_the_curl_example_works_and_the_run_resumes(serve, program, rows):
    program("curl")
    (script,) = re.findall(r"```sh\n(.*?)```", (DOCS / "pull-protocol.md").read_text(), re.DOTALL)
    for _ in range(2):
        server = serve("--no-xla")
        own = "export no_proxy=127.0.0.1\n" + script.replace("http://127.0.0.1:8765", server.url)
        output = subprocess.check_output(["sh", "-ec", own], text=True)
        first, second, last, _ = map(json.loads, re.findall(r"{.*?}", output))
        assert {first["action"], second["action"]} <= {0, 1, 2}
        assert sum(first["probabilities"]) == pytest.approx(1, abs=1e-3)
        assert last == {"action": None}
        assert server.close() == 0
    assert [(row["step"], row["score"]) for row in rows("pull-mine-a3c")] == [("2", "0.0"), ("4", "0.0")]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--host 0.0.0.0", "needs a secret"),
        ("--port {taken}", "cannot listen"),
        ("--port 70000", "at most 65535"),
        ("--env CartPole-v1", "there is no env"),
        ("--preset imag", "did you mean image"),
        ("--greedy", "go with --play"),
        ("--play --steps 5", "takes no steps"),
        ("absent --play", "no run of that name"),
        ("--play", "plays Atari"),
    ],
)
def test_wrong_input_is_refused_before_any_game_connects(a3c, flags, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert cause in a3c("serve --port 0 " + flags.format(taken=taken.getsockname()[1]), status=2).stderr


def test_more_connections_than_file_descriptors_are_refused_and_the_run_is_saved(serve, wait_for):
    def ask(path, message):
        game.request("POST", path, json.dumps(message))
        return json.load(game.getresponse())

    server = serve("--name run --xla false --checkpoint-seconds 0.1")
    resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (256, 256))
    game = http.client.HTTPConnection(server.url.removeprefix("http://"))
    session = "/v1/sessions/" + ask("/v1/sessions", {"shape": [1], "actions": 2})["session"]
    with contextlib.ExitStack() as stack:
        crowd = [stack.enter_context(socket.create_connection((game.host, game.port), 10)) for _ in range(400)]
        assert b"503" in crowd[-1].recv(100)
        for _ in range(31):
            assert ask(session, {"observation": [0]})["action"] in (0, 1)
        wait_for(Path("checkpoints/run/step-000000000030.safetensors").exists)
    wait_for(lambda: psutil.Process(server.process.pid).num_fds() < 100)
    assert server.status()["steps"] == 30
    assert server.close() == 0
    assert server.output.count("ulimit -n") == 1 and "Traceback" not in server.output
