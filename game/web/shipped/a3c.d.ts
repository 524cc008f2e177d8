/** Numbers, a canvas or its bytes. An agent trained on a Dict or a Tuple takes an object or a list of these. */
export type Observation = number | ArrayLike<number> | CanvasImageSource | Observation[] | { [key: string]: Observation };
export type Action = number | Action[] | { [key: string]: Action };
export type Mask = ArrayLike<number | boolean> | null;

export interface Options {
  /** Take the likeliest action instead of sampling. */
  greedy?: boolean;
  onStatus?: (status: "starting" | "playing", message: string) => void;
  /** The training client's options are allowed, and do nothing. */
  [option: string]: unknown;
}

export class A3CAgent<A extends Action = number> {
  constructor(options?: Options);
  value: number | null;
  probabilities: number[] | null;
  status: "starting" | "playing";
  act(observation: Observation, reward?: number, mask?: Mask): Promise<A>;
  /** Both forget the episode. */
  end(reward?: number): Promise<void>;
  truncate(observation?: Observation, reward?: number): Promise<void>;
  close(): void;
}

export type Seat<A> = "agent" | "random" | ((observation: Observation, mask: Mask) => A | Promise<A>);

export class A3CMatch<A extends Action = number> {
  constructor(options: Options & { seats: Seat<A>[] });
  act(seat: number, observation: Observation, mask?: Mask): Promise<A>;
  reward(rewards: number[]): void;
  end(rewards?: number[]): Promise<void>;
  close(): void;
}

export const description: { env: string; algorithm: string; step: number; mask_size: number; state_size: number };
