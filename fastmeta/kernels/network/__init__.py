"""The forward pass, losses and derivatives of a network with one hidden layer."""
