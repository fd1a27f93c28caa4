"""Challenges that the owner sets, and what students hand in for them."""
