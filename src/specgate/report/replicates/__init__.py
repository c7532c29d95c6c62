"""The paper's numbers and findings across replicates of its study."""
