"""Times and checks the compiled calls on a device that has JAX but no TensorFlow: `export`, then `replay`."""
