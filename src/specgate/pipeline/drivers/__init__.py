"""Drivers call a step with opened inputs and write what it returns, so that steps stay pure."""
