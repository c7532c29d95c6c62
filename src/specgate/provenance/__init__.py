"""How each output was made, and whether that still holds. Jobs import it, so it stays light."""
