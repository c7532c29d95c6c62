"""Tables, figures, claims and pages: datasets in, files out."""
