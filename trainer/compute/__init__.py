"""Gradients, optimizers and calls into TensorFlow."""
