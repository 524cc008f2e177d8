// Runs an exported agent in the page, with the calls of the training client. It needs only the files beside it.
import description from "./assets.extra/agent.json" with { type: "json" };
import "./client.js";
import * as ort from "./ort.wasm.min.mjs";

ort.env.wasm.numThreads = 1; // more would need headers that a static host does not send

const { pixels } = globalThis.A3CAgent;
const ARRAYS = {
  bool: Uint8Array, uint8: Uint8Array, int8: Int8Array, uint16: Uint16Array, int16: Int16Array, uint32: Uint32Array,
  int32: Int32Array, uint64: BigUint64Array, int64: BigInt64Array, float32: Float32Array, float64: Float64Array,
};
const sessions = {};
let turn = Promise.resolve(); // the runtime takes one call at a time

async function load(file) {
  const response = await fetch(new URL(file, import.meta.url));
  if (!response.ok) throw new Error(`a3c: cannot load ${response.url}; copy the export's whole folder`);
  return response;
}

/** What the agent was trained on, and its spaces. */
export { description };

function tensor(name, { type, shape }, values) {
  const size = shape.reduce((product, side) => product * side);
  const flat = ArrayBuffer.isView(values) ? values : [values].flat(Infinity);
  if (flat.length !== size || !Array.prototype.every.call(flat, (value) => Number.isFinite(Number(value)))) {
    throw new Error(`a3c: ${name} must be ${size} finite numbers, got ${flat.length} values`);
  }
  const data = flat instanceof ARRAYS[type] ? flat : ARRAYS[type].from(flat, type.endsWith("int64") ? BigInt : Number);
  return new ort.Tensor(type, data, shape);
}

function plain({ data, dims }) {
  const nested = (flat, [side, ...rest]) => {
    if (side === undefined) return flat[0];
    const step = flat.length / side;
    return Array.from({ length: side }, (_, at) => nested(flat.slice(at * step, (at + 1) * step), rest));
  };
  return nested(Array.from(data, Number), dims.slice(1));
}

function placed(holder, [key, ...rest], value) {
  if (key === undefined) return value;
  holder ??= typeof key === "number" ? [] : {};
  holder[key] = placed(holder[key], rest, value);
  return holder;
}

export class A3CAgent {
  static shipped = description;

  value = null;
  probabilities = null;
  status = "starting";

  #session; #onStatus; #state = null;

  constructor({ greedy = false, onStatus = () => {} } = {}) {
    const file = greedy ? "model.onnx" : "sample.onnx";
    this.#session = sessions[file] ??= load(file)
      .then((response) => response.arrayBuffer())
      .then((model) => ort.InferenceSession.create(model));
    this.#onStatus = onStatus;
  }

  act(observation, reward = 0, mask = null) {
    return this.#inTurn(async () => this.#answer(await this.#session, observation, mask));
  }

  end() {
    return this.#inTurn(() => void (this.#state = null));
  }

  truncate() {
    return this.end();
  }

  close() {}

  #inTurn(work) {
    const result = turn.then(work);
    turn = result.catch(() => {});
    return result;
  }

  async #answer(session, observation, mask) {
    if (Boolean(mask) !== Boolean(description.mask_size)) {
      throw new Error(`a3c: this agent was trained ${mask ? "without --action-mask, so it takes no" : "to take a"} mask`);
    }
    if (mask && !Array.from(mask).some(Boolean)) throw new Error("a3c: the mask allows no action");
    const feeds = {};
    for (const input of session.inputMetadata) {
      const path = description.observations[input.name];
      let values = path ? path.reduce((part, key) => part[key], observation) : mask;
      if (input.name === "state") values = this.#state ?? new Float32Array(description.state_size);
      if (values?.width) values = pixels(values, input.shape.slice(1));
      feeds[input.name] = tensor(input.name, input, values);
    }
    const outputs = await session.run(feeds);
    this.#state = outputs.next_state?.data;
    this.value = plain(outputs.value);
    this.probabilities = outputs.probabilities ? plain(outputs.probabilities) : null;
    if (this.status !== "playing") this.#onStatus((this.status = "playing"), "");
    const members = Object.entries(description.actions);
    return members.reduce((action, [name, path]) => placed(action, path, plain(outputs[name])), undefined);
  }
}

globalThis.A3CAgent = A3CAgent;
export const { A3CMatch } = globalThis;
