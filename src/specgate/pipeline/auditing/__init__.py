"""A study's steps. Each opens files, and calls the stage that `specgate.audit` calls."""
