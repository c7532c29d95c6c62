"""What differs between two results folders: first the causes, and then their effects."""
