"""The audit, in memory: what descriptors ignore, and what they cannot see.

`api.audit` is the whole of it. The workflow's jobs call its stages one at a time.
"""
