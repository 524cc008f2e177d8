atari:
  extends: q/atari
  steps: 2_000_000
  t_max: 8
  epsilon_spread: false
  epsilon_steps: 60_000
  target_every: 2000
  dueling: true
  memory_size: 100_000
  memory_start: 5000
  memory_batch: 96
  memory_updates: 4
  n_step: 5

image:
  extends: q/image
  epsilon_spread: false
  dueling: true
  memory_batch: 128
  memory_updates: 4
  n_step: 3
  epsilon_steps: 20_000

vector:
  extends: q/vector
  t_max: 4
  epsilon_spread: false
  epsilon_steps: 10_000
  dueling: true
  memory_batch: 128
  memory_updates: 4
  n_step: 3
