"""Networks and their training. The only package that imports torch."""
