"""A study: its subjects, their consent and visits, and everything made from them."""
