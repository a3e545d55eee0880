"""The MNIST study's protocol."""
