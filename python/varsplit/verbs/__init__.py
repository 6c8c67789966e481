"""The verbs: a table goes in, and a result comes out."""
