# The other algorithms extend the three base sections.

base_atari:
  steps: 1_500_000
  envs_per_thread: 12
  frame_size: 42
  frame_stack: 4
  clip_rewards: true
  life_ends_return: true
  layer_norm: true
  t_max: 10
  replays: 2
  replay_window: 40
  gamma: 0.98
  gae_lambda: 0.95
  entropy_beta: 0.003
  value_weight: 1
  learning_rate: 5e-4

base_image:
  steps: 1_000_000
  envs_per_thread: 16
  layer_norm: true
  t_max: 8
  replays: 2
  gae_lambda: 0.9
  normalize_rewards: true
  entropy_beta: 0.1
  value_weight: 0.1
  learning_rate: 7e-4
  any_units: true

base_vector:
  steps: 1_000_000
  envs_per_thread: 16
  layer_norm: true  # without it, unseen states look worse than they are where rewards are negative, and are avoided
  shared_encoder: false
  lstm_size: 64
  t_max: 16
  replays: 3
  gae_lambda: 0.9
  normalize_rewards: true
  normalize_advantages: true
  entropy_beta: 0.005
  learning_rate: 1e-3
  any_units: true

# A step of the emulator is expensive, so each is learned from six times.
atari:
  extends: base_atari
  envs_per_thread: 16
  replays: 5
  replay_window: 280
  gae_lambda: 0.85
  hold_after: 2000
  learning_rate: 8e-4
  slow_after: 400_000
  warm_up: 30_000
  clip_norm: 5
  orthogonal_rate: 4.8
  weight_decay: 0.72
  decay_until: 400_000

# Any other environment whose observation has an image.
image:
  extends: base_image
  hold_after: 2000
  slow_after: 400_000
  clip_norm: 0.5  # with Atari's 5, a game whose rewards are rare can lose all that it has learned
  orthogonal_rate: 4.8
  weight_decay: 0.72

# Environments without images.
vector:
  extends: base_vector
  learning_rate: 2e-3

# Applied over `vector` if the whole observation is discrete.
tabular:
  log_barrier: 0.2  # such games often punish an action in all but a few states
  gae_lambda: 0.5  # a state's value is learned well here, and is less noisy than what happened to follow

# Applied over `vector` if the actions are continuous.
continuous:
  activation: tanh
  deviation: 0.5  # one that depends on the state shrinks at once where actions cost something
  gamma: 0.995  # with less, a body learns to lunge for speed and fall
  gae_lambda: 0.95
  entropy_beta: 0
  learning_rate: 1e-3
  replays: 5
  replay_window: 8
  trust_region: 0.3
  t_max: 32
  bound_weight: 0.1
  narrowing: 0.05
  orthogonal_rate: 2.4  # without it, a body often learns to crawl before it finds a gait, and stays down

# Applied over `vector` and `continuous` if hold_noise is set.
persistent_noise:
  orthogonal_rate: 0  # with held noise, such steps can undo what was learned, and the reward may not be found again

# Applied over `vector` if the agent plays against a pool of opponents.
versus:
  steps: 2_000_000
  envs_per_thread: 32
  hidden_size: 128
  board_filters: 32
  shared_encoder: true
  value_weight: 0.03  # who wins is mostly chance at first, and that noise would rule the shared layers
  t_max: 8
  replays: 4
  gamma: 0.9  # a quick win beats a slow one, and a loss is put off
  gae_lambda: 0.7
  entropy_beta: 0.18  # with less, both sides settle on a line of attack before either learns to block
  learning_rate: 4e-4
  clip_norm: 5
  orthogonal_rate: 4.8
  weight_decay: 0.3

# Atari on a GPU, for long runs.
large:
  extends: atari
  steps: 10_000_000
  frame_size: 84
  encoder: residual

# Mnih et al. 2016, arXiv:1602.01783. It needs tens of millions of steps.
paper:
  steps: 80_000_000
  threads: 16
  envs_per_thread: 1
  frame_size: 84
  frame_stack: 4
  clip_rewards: true
  life_ends_return: true
  encoder: nips
  lstm_size: 256
  lstm_skip: false
  normalize_observations: false
  t_max: 5
  gae_lambda: 1
  entropy_beta: 0.01
  loss_reduction: sum
  learning_rate_low: 1e-4
  learning_rate_high: 1e-2
  learning_rate_position: 0.4226
  clip_norm: 40
  clip_each_tensor: true
  rmsprop_decay: 0.99
  rmsprop_epsilon: 0.1
  rmsprop_initial: 1
