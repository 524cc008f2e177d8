"""How anything is trained: gradients, optimizers, threads, checkpoints and logs. Knows no game."""
