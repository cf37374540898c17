"""Where artifacts live, and how each kind is laid out."""
