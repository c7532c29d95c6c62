"""The audit of descriptors: what each ignores, and what it cannot see."""
