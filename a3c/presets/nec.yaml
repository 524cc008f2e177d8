atari:
  extends: dqn/atari
  clip_rewards: false
  gamma: 0.99
  epsilon_steps: 10_000
  memory_batch: 32
  memory_updates: 1
  n_step: 100
  learning_rate: 1e-4

image:
  extends: dqn/image
  envs_per_thread: 4
  normalize_rewards: false
  epsilon_steps: 3000
  memory_batch: 32
  memory_updates: 1
  n_step: 100
  neighbours: 10
  learning_rate: 1e-4

vector:
  extends: dqn/vector
  envs_per_thread: 8
  normalize_rewards: false
  epsilon_steps: 3000
  memory_batch: 32
  memory_updates: 1
  n_step: 100
  neighbours: 10
  key_size: 16
  learning_rate: 1e-4
