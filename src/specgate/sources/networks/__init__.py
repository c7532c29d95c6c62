"""The maps inside a pretrained network. This needs the `networks` extra."""
