// Lets a browser game ask an a3c server for its actions. Load it with a <script> tag; it defines A3CAgent
// and A3CMatch.
"use strict";

globalThis.A3CAgent = (() => {
  const HOME = globalThis.document?.currentScript?.src;
  const HEADER_BYTES = 10, TERMINAL = 1, TRUNCATED = 2;
  const NORMAL_CLOSE = 1000, TOO_LARGE = 1009;
  const RETRY_MS = 1000;
  const MAX_MESSAGE_BYTES = 2 ** 20, OVER_LIMIT = "a3c: the message is larger than the server's limit";

  const SMALL = {}; // a context for each size of picture

  class LostError extends Error {}

  return class A3CAgent {
    /** The last answer's value and, for discrete actions, probabilities. */
    value = null;
    probabilities = null;
    /** "starting", "playing", "waiting" for a server that has gone away, or "ended". */
    status = "starting";

    #url; #declaration; #shape; #patience; #onStatus;
    #socket = null; #waiting = null; #known = false; #closed = null;
    #turn = Promise.resolve();

    /**
     * shape: [height, width] to see a canvas in grey, [height, width, 3] in colour, or [size] for a list of numbers.
     * actions: how many there are, a list of such counts, or {low: [...], high: [...]}.
     * url: the server, by default the one that this file came from.
     * patience: the seconds for which a lost server is waited for.
     * onStatus: is called with each new status, and a message for people that is empty while all is well.
     */
    constructor({ game, shape, actions, url = HOME, token, patience = 600, onStatus = () => {} }) {
      if (!/^(http|ws)s?:/.test(url ?? "")) throw new Error('a3c: pass url, as in "http://localhost:8765"');
      this.#url = new URL("/v1/socket", url.replace(/^http/, "ws"));
      if (token) this.#url.searchParams.set("token", token);
      this.#shape = [shape].flat();
      this.#declaration = JSON.stringify({ game, shape, actions });
      this.#patience = patience;
      this.#onStatus = onStatus;
    }

    /** Resolves to the next action. The reward is for the action before. A mask needs `serve --action-mask`. */
    async act(observation, reward = 0, mask = null) {
      if (!mask) return this.#step(this.#frame(observation, reward, 0));
      const numbers = Array.from(this.#shape.length === 1 ? observation : this.#bytes(observation));
      const text = Number.isFinite(reward) ? reward : String(reward); // JSON would turn NaN into null, and so into 0
      return this.#step(JSON.stringify({ observation: numbers, reward: text, action_mask: Array.from(mask) }));
    }

    /** Ends the episode: the game is lost or won. */
    async end(reward = 0) {
      await this.#step(this.#frame(null, reward, TERMINAL));
    }

    /** Ends the episode where it could have gone on, as at a time limit. */
    async truncate(observation, reward = 0) {
      await this.#step(this.#frame(observation, reward, TRUNCATED));
    }

    close() {
      this.#closed ??= "this agent is closed";
      this.#socket?.close();
    }

    #frame(observation, reward, flags) {
      const body = observation == null ? new Uint8Array(0) : this.#bytes(observation);
      const frame = new Uint8Array(HEADER_BYTES + body.length);
      frame[0] = flags;
      new DataView(frame.buffer).setFloat64(2, reward, true);
      frame.set(body, HEADER_BYTES);
      return frame;
    }

    #bytes(observation) {
      if (this.#shape.length === 1) return new Uint8Array(Float32Array.from(observation).buffer);
      return A3CAgent.pixels(observation, this.#shape);
    }

    /** A canvas as the bytes that an agent of this shape sees. Bytes stay as they are. */
    static pixels(observation, [height, width, channels = 1]) {
      if (observation instanceof Uint8Array || observation instanceof Uint8ClampedArray) return observation;
      SMALL[[height, width]] ??= new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
      const small = SMALL[[height, width]];
      small.imageSmoothingQuality = "medium"; // averages, so that a small thing does not fall between pixels
      small.fillStyle = "#808080"; // both dark and light shapes show on a transparent canvas
      small.fillRect(0, 0, width, height);
      small.drawImage(observation, 0, 0, width, height);
      const rgba = small.getImageData(0, 0, width, height).data;
      const pixels = new Uint8Array(width * height * channels);
      for (let from = 0, to = 0; from < rgba.length; from += 4) {
        if (channels === 1) pixels[to++] = (77 * rgba[from] + 150 * rgba[from + 1] + 29 * rgba[from + 2]) >> 8;
        else for (let channel = 0; channel < 3; channel++) pixels[to++] = rgba[from + channel];
      }
      return pixels;
    }

    #tell(status, message = "") {
      this.status = status;
      this.#onStatus(status, message);
    }

    // Steps go out in the order of the calls, even if the game does not await each.
    #step(frame) {
      const result = this.#turn.then(() => this.#deliver(frame));
      this.#turn = result.catch(() => {});
      return result;
    }

    // After a lost connection or an idle spell, the server sees a new session, and the game notices nothing.
    async #deliver(frame) {
      if (frame.length > MAX_MESSAGE_BYTES) throw new Error(OVER_LIMIT); // the server would hang up in mid-message
      const deadline = performance.now() + 1000 * this.#patience;
      if (!this.#known) this.#tell("starting", "Starting. The first game waits some seconds for its network.");
      for (let tries = 0; ; tries++) {
        if (this.#closed) throw new Error(`a3c: ${this.#closed}`);
        try {
          if (this.#socket?.readyState !== WebSocket.OPEN) await this.#connect();
          const answer = await this.#reply(() => this.#socket.send(frame));
          this.value = answer.value ?? null;
          this.probabilities = answer.probabilities ?? null;
          if (this.status !== "playing") this.#tell("playing");
          return answer.action;
        } catch (error) {
          if (!(error instanceof LostError) || !this.#known || performance.now() > deadline) throw error;
          if (tries && this.status !== "waiting" && !this.#closed) {
            this.#tell("waiting", `The server at ${this.#url.host} has gone. Start it again, and the game goes on.`);
          }
          if (tries) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
        }
      }
    }

    async #connect() {
      const socket = (this.#socket = new WebSocket(this.#url));
      socket.onmessage = ({ data }) => {
        const answer = JSON.parse(data);
        if (answer.error) this.#waiting.reject(new Error(`a3c: ${answer.error}`));
        else this.#waiting.resolve(answer);
      };
      socket.onclose = ({ code, reason }) => {
        if (socket !== this.#socket) return;
        if (code === NORMAL_CLOSE && reason && !this.#closed) {
          this.#closed = `${reason}; start the server again, with more --steps to train on or with --play, and reload`;
          this.#tell("ended", `The server says that ${this.#closed}.`);
        }
        const lost = new LostError(`a3c: no connection to ${this.#url.host}; ${reason || "start `a3c serve` there"}`);
        this.#waiting.reject(code === TOO_LARGE ? new Error(OVER_LIMIT) : lost);
      };
      try {
        await this.#reply(() => (socket.onopen = () => socket.send(this.#declaration)));
      } catch (error) {
        this.#socket = null;
        throw error instanceof LostError && !this.#known ? await this.#explained(error) : error;
      }
      this.#known = true;
    }

    // A browser does not say why a socket failed. If the server gives out its script, it is up and has refused us.
    async #explained(error) {
      const script = new URL("/a3c.js", this.#url.href.replace(/^ws/, "http"));
      const isUp = await fetch(script, { mode: "no-cors", cache: "no-store" }).then(() => true, () => false);
      const cure = `pass its token, or start it with --allow-origin ${globalThis.location?.origin}`;
      return isUp ? new Error(`a3c: the server at ${this.#url.host} has refused this page; ${cure}`) : error;
    }

    #reply(send) {
      return new Promise((resolve, reject) => {
        this.#waiting = { resolve, reject };
        send();
      });
    }
  };
})();

/** A game of several players. The agents in it share one network, and each learns from its own seat. */
globalThis.A3CMatch = class A3CMatch {
  #players; #earned;

  /**
   * seats: for each, "agent", "random", or a function (observation, mask) that resolves to a person's action.
   * The other options are those of A3CAgent.
   */
  constructor({ seats, ...options }) {
    this.#players = seats.map((seat) => {
      if (seat === "agent") return new A3CAgent(options);
      if (typeof seat === "function") return { act: (observation, _, mask) => seat(observation, mask) };
      if (seat !== "random" || !Number.isInteger(options.actions)) {
        throw new Error('a3c: a seat is "agent", a function, or "random" where actions is a count');
      }
      return {
        act(_, __, mask) {
          const allowed = [...Array(options.actions).keys()].filter((action) => !mask || mask[action]);
          return allowed[Math.floor(Math.random() * allowed.length)];
        },
      };
    });
    this.#earned = seats.map(() => 0);
  }

  /** Resolves to the action of the player in this seat, who sees the game from their own side. */
  async act(seat, observation, mask = null) {
    const reward = this.#earned[seat];
    this.#earned[seat] = 0;
    return this.#players[seat].act(observation, reward, mask);
  }

  /** Pays each seat. An agent hears of it on its next turn. */
  reward(rewards) {
    rewards.forEach((reward, seat) => (this.#earned[seat] += reward));
  }

  /** Ends the match for every seat, so the loser too learns of it. */
  async end(rewards = []) {
    this.reward(rewards);
    const earned = this.#earned;
    this.#earned = earned.map(() => 0);
    await Promise.all(this.#players.map((player, seat) => player.end?.(earned[seat])));
  }

  close() {
    this.#players.forEach((player) => player.close?.());
  }
};
