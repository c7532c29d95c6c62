"""A study's tables, figures and page, all made from its findings."""
