"""Everything that is PyTorch. Start reading at loop.py."""
