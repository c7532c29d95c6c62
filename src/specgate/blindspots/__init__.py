"""The audit: what descriptors ignore, and what they cannot see. In the workflow it is a *study*.

`api.audit` is the whole of it in memory. A study's jobs call its stages one at a time.
"""
