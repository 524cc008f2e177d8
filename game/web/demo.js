// The demo's page: the agent or a person drives, or both. It runs alike from the server and from an export.
"use strict";

const STEP_MS = 60, PERSON_MS = 90, CRASH_MS = 900, STATUS_MS = 1000;
const element = (id) => document.getElementById(id);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const token = new URLSearchParams(location.hash.slice(1)).get("token");
const shipped = A3CAgent.shipped;

let round = { agents: [] }; // whatever is being played now; a loop ends when it is no longer its own
let paused = false, best = 0;
const held = new Set(), tapped = new Set(); // a tap counts for the next step, however short it was
const recent = []; // the agent's last scores in this page

function begin(mode) {
  round.agents.forEach((agent) => agent.close());
  const own = (round = { mode, agents: [] }), steers = mode === "person" || mode === "race";
  const count = mode === "agent" ? Number(element("count").value) : mode === "race" ? 2 : 1;
  const help = steers ? `Steer ${count > 1 ? "the left car " : ""}with the arrow keys or the buttons. P pauses.` : "";
  const say = (message) => own === round && (element("message").textContent = message || help);
  say("");
  setPaused(false);
  element("wheel").hidden = !steers;
  element("games").className = count <= 2 ? "few" : "";
  element("games").replaceChildren();
  for (let index = 0; index < count; index++) {
    const canvas = element("games").appendChild(document.createElement("canvas"));
    const road = new Road(canvas);
    road.draw();
    if (steers && !index) drive(own, road);
    else if (mode) watch(own, road, canvas, say).catch((error) => say(error.message));
  }
}

// Resolves to whether the round goes on.
async function going(own, ms) {
  if (ms) await sleep(ms);
  while (paused && own === round) await sleep(STEP_MS);
  return own === round;
}

async function watch(own, road, canvas, say) {
  const onStatus = (_, message) => say(message);
  const agent = new A3CAgent({ game: "road", shape: [48, 36], actions: Road.ACTIONS.length, token, onStatus });
  own.agents.push(agent);
  const pace = () => (own.mode === "race" ? PERSON_MS : !element("fast").checked ? STEP_MS : shipped ? 1 : 0);
  for (let reward = 0; await going(own, pace()); ) {
    reward = road.step(await agent.act(canvas, reward));
    road.draw();
    if (own.mode === "race") element("score").textContent = road.score;
    if (road.crashed || road.finished) {
      await (road.crashed ? agent.end(reward) : agent.truncate(canvas, reward));
      if (recent.push(road.score) > 20) recent.shift();
      if (own.mode === "race") await sleep(CRASH_MS);
      else element("score").textContent = Math.round(recent.reduce((sum, score) => sum + score) / recent.length);
      road.reset();
      road.draw();
    }
  }
}

async function drive(own, road) {
  const pressed = (key) => held.has(key) || tapped.has(key);
  while (await going(own, PERSON_MS)) {
    road.step(1 + pressed("ArrowRight") - pressed("ArrowLeft"));
    tapped.clear();
    road.draw();
    element("yours").textContent = road.score;
    if (road.crashed || road.finished) {
      element("best").textContent = best = Math.max(best, road.score);
      const help = element("message").textContent, over = `You scored ${road.score}. Steer to start again.`;
      element("message").textContent = over;
      await sleep(CRASH_MS);
      tapped.clear();
      while (!tapped.size) if (!(await going(own, STEP_MS))) return;
      if (element("message").textContent === over) element("message").textContent = help;
      road.reset();
    }
  }
}

function setPaused(now) {
  element("pause").ariaPressed = paused = now;
  element("pause").textContent = paused ? "Go on" : "Pause";
}

function showProbabilities() {
  Road.ACTIONS.forEach((name, action) => {
    const share = round.agents[0]?.probabilities?.[action] ?? 0;
    element(name).value = share;
    element(`${name}-text`).textContent = `${Math.round(100 * share)}%`;
  });
}

function showRun(heading, { steps = 0, episodes, curve = [] }) {
  const top = 50 * Math.ceil(Math.max(1, ...curve.map(([, score]) => score)) / 50), end = curve.at(-1)?.[0];
  const place = ([step, score]) => `${(100 * step) / end},${100 - (100 * score) / top}`;
  element("run").textContent = heading;
  element("line").setAttribute("points", curve.map(place).join(" "));
  element("top").textContent = top;
  element("episodes").textContent = episodes?.toLocaleString() ?? "-";
  element("steps").textContent = steps.toLocaleString();
}

async function followServer() {
  for (;;) {
    try {
      const response = await fetch("/v1/status?curve", { headers: token ? { Authorization: `Bearer ${token}` } : {} });
      const status = await response.json();
      if (!response.ok) showRun(`${status.error}. Add #token=... to this page's address.`, {});
      else if (!status.run) showRun("No run yet. It begins when the agent drives.", status);
      else showRun(`Run ${status.run}: ${status.learning ? "learning" : "playing, not learning"}.`, status);
    } catch {
      element("run").textContent = "The server is not running. Start it with `a3c serve`.";
    }
    await sleep(STATUS_MS);
  }
}

function press(key) {
  held.add(key);
  tapped.add(key);
}

addEventListener("keydown", (event) => {
  if (event.key.toLowerCase() === "p" && !event.repeat) setPaused(!paused);
  if (!event.key.startsWith("Arrow") || element("wheel").hidden) return;
  event.preventDefault();
  press(event.key);
});
addEventListener("keyup", (event) => held.delete(event.key));
addEventListener("blur", () => held.clear());
for (const button of element("wheel").children) {
  button.onpointerdown = () => press(button.dataset.key);
  button.onpointerup = button.onpointercancel = button.onpointerleave = () => held.delete(button.dataset.key);
  button.oncontextmenu = (event) => event.preventDefault();
}
for (const mode of ["agent", "person", "race"]) element(mode).onclick = () => begin(mode);
element("pause").onclick = () => setPaused(!paused);
element("count").onchange = () => round.mode === "agent" && begin("agent");
element("shipping").hidden = Boolean(shipped);
setInterval(showProbabilities, 200);
if (shipped) showRun("An exported agent, which runs in this page and is not learning.", { steps: shipped.step });
else followServer();
begin(null);
