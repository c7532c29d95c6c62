"""Where maps come from: each source gives a collection."""
