"""Watch someone's own training script as it runs. Start reading at session.py."""
